decls:
  # workflowcheck follows fmt and reflect into the allocator, and takes the
  # garbage collector's goroutines for the workflow's own.
  runtime.mallocgc: false
