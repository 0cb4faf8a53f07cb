package dev.routetuner.builder.precision;

/** The back end that will run a rewritten model, which decides the form that int8 takes. */
public enum Target {
  /** Symmetric int8, with floating-point weights that the builder quantises. */
  TENSORRT,

  /** uint8 activations with a zero point, int8 weights and int32 biases. */
  CPU
}
