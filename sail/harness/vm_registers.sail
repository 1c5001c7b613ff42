// The result record and a live run both report the CPU's registers A and D, which the VM does not have. In the VM's runner,
// A is the value or the address at fault when a command is refused, and D is the address of the last command that ran.

register A : word = 0x0000
register D : word = 0xFFFF
