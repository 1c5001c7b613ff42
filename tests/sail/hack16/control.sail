$include "../common/control.sail"
