"""Our own checker: it writes checks into a kernel's PTX and launches it with PyCUDA. docs/harness.md has the method."""
