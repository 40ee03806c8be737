// A linker leaves this member out. Linked, it would lack a symbol.
int defined_nowhere(void);

int unneeded(void) { return defined_nowhere(); }
