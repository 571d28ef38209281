"""C++ standalone mode: every use of Brian2's device, template and code-object extension points."""
