package dev.routetuner.validator.builtin;

import dev.routetuner.validator.spi.Validator;
import java.util.ArrayList;
import java.util.List;

/** The validators that are always installed. */
public final class BuiltIns {
  private BuiltIns() {}

  public static List<Validator> all() {
    List<Validator> all = new ArrayList<>();
    Loss.NAMES.forEach(name -> all.add(new LossValidator(name)));
    all.add(new PerOutputValidator());
    all.add(new TopKValidator());
    return all;
  }
}
