"""The file tools. Each module runs inside the sandbox, alone, so it imports only the standard library.

A function returns its answer, or exits with a message for the model. Imports are few because each call pays for them.
"""
