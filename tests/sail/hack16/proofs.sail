$include "../common/proofs.sail"
