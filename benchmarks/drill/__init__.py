"""Breaks each part of a scaled-out Retinue under load, and checks that nothing was lost."""
