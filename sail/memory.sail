// Memory access. The Sail bodies are the definition. The C bindings beside them do the same without
// arbitrary-precision integers, which would take nine tenths of a step's time.
// If you edit a body, hackbuild leaves its binding out: your Sail runs, more slowly. Sail on its own would keep the C.

$option --c-include hack_memory.h

val index = pure { c: "hack_index" } : address -> range(0, 32767)
function index(at) = unsigned(at)

function read_ram(at : address) -> word = RAM[index(at)]

val write_ram = impure { c: "hack_write_ram" } : (address, word) -> unit
function write_ram(at, value) = RAM[unsigned(at)] = value
