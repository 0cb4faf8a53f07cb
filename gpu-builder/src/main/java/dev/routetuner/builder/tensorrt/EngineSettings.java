package dev.routetuner.builder.tensorrt;

import dev.routetuner.builder.backend.Backend;
import java.util.Map;
import java.util.TreeMap;

/**
 * What it takes to run an engine, beside its file.
 *
 * @param hostCode whether the engine carries its own runtime, which must be allowed to run
 * @param int8Scales what one step is worth, for each float of the model that is an int8 here
 * @param nearestOpt whether a run takes the fitting profile with the nearest opt
 */
record EngineSettings(boolean hostCode, Map<String, Float> int8Scales, boolean nearestOpt) {
  private static final String HOST_CODE = "engine_host_code";
  private static final String SCALE = "int8_scale:";

  static EngineSettings fromMap(Map<String, String> map) {
    Map<String, Float> scales = new TreeMap<>();
    map.forEach(
        (key, value) -> {
          if (key.startsWith(SCALE)) {
            scales.put(key.substring(SCALE.length()), Float.valueOf(value));
          }
        });
    return new EngineSettings(
        "allowed".equals(map.get(HOST_CODE)), scales, map.entrySet().contains(Backend.NEAREST_OPT));
  }

  Map<String, String> toMap() {
    Map<String, String> map = new TreeMap<>();
    if (hostCode) {
      map.put(HOST_CODE, "allowed");
    }
    if (nearestOpt) {
      map.put(Backend.NEAREST_OPT.getKey(), Backend.NEAREST_OPT.getValue());
    }
    int8Scales.forEach((tensor, scale) -> map.put(SCALE + tensor, scale.toString()));
    return map;
  }
}
