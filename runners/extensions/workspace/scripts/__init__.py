"""The file tools. They run inside the sandbox, so they import only each other and the standard library.

A function returns its answer, or exits with a message for the model. Imports are few because each call pays for them.
"""
