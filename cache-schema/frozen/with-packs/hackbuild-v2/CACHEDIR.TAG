Signature: 8a477f597d28d172789f06886806bc55
# hackbuild's cache. It is safe to delete.
