"""The check that every call passes before anything else."""
