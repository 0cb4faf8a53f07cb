package dev.routetuner.ops.command;

/**
 * The flags that several commands take, or that code names again in a check or in a command line
 * that it writes. TensorRT's builder flags are in {@code BuilderFlagNames}, and each other flag is
 * named only where it is declared.
 */
public final class FlagNames {
  public static final String ACCURACY_THRESHOLD = "--accuracyThreshold";
  public static final String ARTIFACT_STORE = "--artifactStore";
  public static final String ATOL = "--atol";
  public static final String BACKEND = "--backend";
  public static final String BOOTSTRAP_SERVERS = "--bootstrapServers";
  public static final String BUILD_TIME_OUT = "--buildTimeOut";
  public static final String CALIBRATION_DATA = "--calibrationData";
  public static final String CLIENT_CONFIG = "--clientConfig";
  public static final String CONFIG = "--config";
  public static final String CONTINUE = "--continue";
  public static final String DATA_DIR = "--dataDir";
  public static final String DATA_SET = "--dataSet";
  public static final String DEVICE = "--device";
  public static final String DYNAMIC_PLUGINS = "--dynamicPlugins";
  public static final String EVENTS = "--events";
  public static final String EXPORT_LAYER_INFO = "--exportLayerInfo";
  public static final String EXPORT_LOG = "--exportLog";
  public static final String EXPORT_PROFILE = "--exportProfile";
  public static final String EXPORT_REPORT = "--exportReport";
  public static final String EXPORT_RESULT = "--exportResult";
  public static final String EXPORT_TRITON = "--exportTriton";
  public static final String GPU = "--gpu";
  public static final String HELP = "--help";
  public static final String HELP_BUILD_ROUTE = "--helpBuildRoute";
  public static final String HOLD_OUT = "--holdOut";
  public static final String INF_STREAMS = "--infStreams";
  public static final String ITERATIONS = "--iterations";
  public static final String JOB_ID = "--jobId";
  public static final String KNOB_DATABASE = "--knobDatabase";
  public static final String LIST_FLAGS = "--listFlags";
  public static final String LOAD_TEST_DATA = "--loadTestData";
  public static final String MAX_DEVICE_MEMORY = "--maxDeviceMemory";
  public static final String MAX_SHAPES = "--maxShapes";
  public static final String MAX_WORKERS = "--maxWorkers";
  public static final String METRIC = "--metric";
  public static final String METRIC_COMMAND = "--metricCommand";
  public static final String MIN_SHAPES = "--minShapes";
  public static final String ONNX = "--onnx";
  public static final String OPT_SHAPES = "--optShapes";
  public static final String PLUGINS = "--plugins";
  public static final String PROFILE = "--profile";
  public static final String REF_PAIR = "--refPair";
  public static final String RTOL = "--rtol";
  public static final String SAVE_ENGINE = "--saveEngine";
  public static final String SAVE_ONNX = "--saveOnnx";
  public static final String SCHEMA_REGISTRY = "--schemaRegistry";
  public static final String SET_BUILD_ROUTE = "--setBuildRoute";
  public static final String SHAPES = "--shapes";
  public static final String START_FROM = "--startFrom";
  public static final String STATIC_PLUGINS = "--staticPlugins";
  public static final String STRONGLY_TYPED = "--stronglyTyped";
  public static final String TENSORRT_HOME = "--tensorrtHome";
  public static final String TENSORRT_VERSION = "--tensorrtVersion";
  public static final String TIMING_CACHE_FILE = "--timingCacheFile";
  public static final String TRAFFIC = "--traffic";
  public static final String TUNE_BUILD_ROUTE_FILE = "--tuneBuildRouteFile";
  public static final String TUNE_BUILD_ROUTES = "--tuneBuildRoutes";
  public static final String TUNING_CACHE_FILE = "--tuningCacheFile";
  public static final String TUNING_TIME_OUT = "--tuningTimeOut";
  public static final String VALIDATOR = "--validator";
  public static final String VALIDATOR_COMMAND = "--validatorCommand";
  public static final String VALIDATOR_FOLDER = "--validatorFolder";
  public static final String VALIDATOR_TIME_OUT = "--validatorTimeOut";
  public static final String VERBOSE = "--verbose";
  public static final String WORKSPACE = "--workspace";

  private FlagNames() {}
}
