"""What can be learnt about flows without running them: for the checks, the manifest and `flowx verify`."""
