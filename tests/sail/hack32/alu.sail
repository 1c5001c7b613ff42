$include "../common/alu.sail"
