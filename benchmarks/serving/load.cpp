// Puts load on saved TensorRT engines. It shares no code with routetuner.
//
// Each line of stdin is an order, which gets one line of JSON. ENGINE counts the command's
// arguments from 0, and every input gets SHAPE, such as 8x128.
//
//   request ENGINE PROFILE SHAPE
//     The GPU's milliseconds for this shape, without transfers: just after another shape, when it
//     is repeated, and in a CUDA graph.
//   loop ENGINE PROFILE SHAPE STREAMS GRAPH SECONDS
//     A closed loop. Each stream has a thread and a context, and copies in, runs, copies out and
//     waits. The p99 is that of those three steps.
#include <NvInfer.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using nvinfer1::DataType;

constexpr int kRepeats = 5;
constexpr double kWarmUpShare = 0.2;

void require(bool holds, std::string const& failure) {
  if (!holds) {
    std::cerr << "load: " << failure << std::endl;
    std::_Exit(1);
  }
}

void check(cudaError_t status) {
  if (status != cudaSuccess) require(false, cudaGetErrorString(status));
}

struct Logger : nvinfer1::ILogger {
  void log(Severity severity, char const* message) noexcept override {
    if (severity <= Severity::kWARNING) std::cerr << message << '\n';
  }
};

nvinfer1::Dims parseShape(std::string const& text) {
  nvinfer1::Dims shape{};
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, 'x');) {
    require(shape.nbDims < nvinfer1::Dims::MAX_DIMS, "too many dimensions in " + text);
    shape.d[shape.nbDims++] = std::stoll(part);
  }
  return shape;
}

double percentile(std::vector<float> times, int percent) {
  std::sort(times.begin(), times.end());
  return times[(times.size() * percent + 99) / 100 - 1];
}

// The memory of an input or an output, which only grows.
struct Tensor {
  std::string name;
  bool input = false;
  DataType type = DataType::kFLOAT;
  size_t bytes = 0;
  size_t capacity = 0;
  void* host = nullptr;
  void* device = nullptr;

  void resize(nvinfer1::Dims const& shape, cudaStream_t stream) {
    require(type == DataType::kFLOAT || type == DataType::kINT64, name + " is neither fp32 nor int64");
    require(shape.nbDims >= 0, name + " has no shape");
    size_t count = 1;
    for (int i = 0; i < shape.nbDims; i++) count *= shape.d[i];
    bytes = count * (type == DataType::kFLOAT ? sizeof(float) : sizeof(int64_t));
    if (bytes <= capacity) return;
    if (capacity > 0) {
      check(cudaFreeHost(host));
      check(cudaFree(device));
    }
    capacity = bytes;
    check(cudaMallocHost(&host, bytes));
    check(cudaMalloc(&device, bytes));
    if (input) {
      fill(count);
      copy(stream);
    }
  }

  // Zeros would draw less power than real values do, and so run at higher clocks.
  void fill(size_t count) const {
    std::minstd_rand random;
    bool mask = name.find("mask") != std::string::npos;
    for (size_t i = 0; i < count; i++) {
      if (type == DataType::kFLOAT) {
        static_cast<float*>(host)[i] = random() % 2001 / 1000.0f - 1;
      } else {
        static_cast<int64_t*>(host)[i] = mask ? 1 : 1000 + random() % 20000;
      }
    }
  }

  void copy(cudaStream_t stream) const {
    check(input ? cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream)
                : cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream));
  }
};

// An execution context with its stream. It lasts as long as the process.
class Instance {
 public:
  Instance(nvinfer1::ICudaEngine& engine, int profile) : context_(engine.createExecutionContext()) {
    require(context_ != nullptr, "no execution context");
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaEventCreate(&start_));
    check(cudaEventCreate(&end_));
    // An engine that was built with detailed layer information would describe each layer at each run.
    if (engine.getProfilingVerbosity() == nvinfer1::ProfilingVerbosity::kDETAILED) {
      context_->setNvtxVerbosity(nvinfer1::ProfilingVerbosity::kLAYER_NAMES_ONLY);
    }
    require(context_->setOptimizationProfileAsync(profile, stream_), "no such profile");
    for (int i = 0; i < engine.getNbIOTensors(); i++) {
      char const* name = engine.getIOTensorName(i);
      bool input = engine.getTensorIOMode(name) == nvinfer1::TensorIOMode::kINPUT;
      tensors_.push_back({name, input, engine.getTensorDataType(name)});
    }
  }

  void reshape(nvinfer1::Dims const& shape) {
    if (graph_ != nullptr) check(cudaGraphExecDestroy(graph_));
    graph_ = nullptr;
    for (Tensor& tensor : tensors_) {
      require(!tensor.input || context_->setInputShape(tensor.name.c_str(), shape), "the profile refuses the shape");
    }
    for (Tensor& tensor : tensors_) {
      tensor.resize(context_->getTensorShape(tensor.name.c_str()), stream_);
      require(context_->setTensorAddress(tensor.name.c_str(), tensor.device), "cannot bind " + tensor.name);
    }
    check(cudaStreamSynchronize(stream_));
  }

  // Runs use the graph until the shape changes. The shape must have run once.
  void capture() {
    cudaGraph_t captured;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal));
    require(context_->enqueueV3(stream_), "cannot capture the engine");
    check(cudaStreamEndCapture(stream_, &captured));
    check(cudaGraphInstantiateWithFlags(&graph_, captured, 0));
    check(cudaGraphDestroy(captured));
  }

  float run(bool transfers) {
    check(cudaEventRecord(start_, stream_));
    if (transfers) copy(true);
    if (graph_ != nullptr) {
      check(cudaGraphLaunch(graph_, stream_));
    } else {
      require(context_->enqueueV3(stream_), "cannot run the engine");
    }
    if (transfers) copy(false);
    check(cudaEventRecord(end_, stream_));
    check(cudaEventSynchronize(end_));
    float ms;
    check(cudaEventElapsedTime(&ms, start_, end_));
    return ms;
  }

  double median() {
    std::vector<float> times;
    for (int i = 0; i < kRepeats; i++) times.push_back(run(false));
    return percentile(times, 50);
  }

 private:
  void copy(bool inputs) {
    for (Tensor const& tensor : tensors_) {
      if (tensor.input == inputs) tensor.copy(stream_);
    }
  }

  nvinfer1::IExecutionContext* context_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t end_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
  std::vector<Tensor> tensors_;
};

void request(Instance& instance, nvinfer1::Dims const& shape) {
  instance.reshape(shape);
  double changed = instance.run(false);
  double repeated = instance.median();
  instance.capture();
  double graph = instance.median();
  std::cout << "{\"changedMs\": " << changed << ", \"repeatedMs\": " << repeated << ", \"graphMs\": " << graph << "}"
            << std::endl;
}

// Keeps every instance busy for so long, and returns the time of each inference.
std::vector<float> saturate(std::vector<Instance*> const& instances, double seconds) {
  auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  std::vector<std::vector<float>> times(instances.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < instances.size(); i++) {
    threads.emplace_back([&, i] {
      check(cudaSetDevice(0));
      do {
        times[i].push_back(instances[i]->run(true));
      } while (Clock::now() < deadline);
    });
  }
  std::vector<float> all;
  for (size_t i = 0; i < threads.size(); i++) {
    threads[i].join();
    all.insert(all.end(), times[i].begin(), times[i].end());
  }
  return all;
}

void loop(std::vector<Instance*> const& instances, nvinfer1::Dims const& shape, bool graph, double seconds) {
  for (Instance* instance : instances) {
    instance->reshape(shape);
    instance->run(true);
    if (graph) instance->capture();
  }
  saturate(instances, kWarmUpShare * seconds);
  auto start = Clock::now();
  std::vector<float> times = saturate(instances, seconds);
  double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
  std::cout << "{\"samplesPerSecond\": " << times.size() * shape.d[0] / elapsed
            << ", \"p99Ms\": " << percentile(times, 99) << ", \"inferences\": " << times.size() << "}" << std::endl;
}

nvinfer1::ICudaEngine* read(nvinfer1::IRuntime& runtime, std::string const& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  require(file.good(), "cannot open " + path);
  std::vector<char> plan(static_cast<size_t>(file.tellg()));
  file.seekg(0).read(plan.data(), plan.size());
  nvinfer1::ICudaEngine* engine = runtime.deserializeCudaEngine(plan.data(), plan.size());
  require(engine != nullptr, "cannot load " + path);
  return engine;
}

}  // namespace

int main(int argc, char** argv) {
  Logger logger;
  nvinfer1::IRuntime* runtime = nvinfer1::createInferRuntime(logger);
  require(runtime != nullptr, "TensorRT does not start");
  std::vector<nvinfer1::ICudaEngine*> engines;
  for (int i = 1; i < argc; i++) engines.push_back(read(*runtime, argv[i]));

  std::map<std::tuple<size_t, int, int>, Instance> instances;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string verb, shape;
    size_t engine = 0;
    int profile = 0, streams = 1;
    bool graph = false;
    double seconds = 0;
    words >> verb >> engine >> profile >> shape;
    if (verb == "loop") words >> streams >> graph >> seconds;
    require(words && (verb == "loop" || verb == "request") && engine < engines.size() && streams > 0,
            "cannot read the order " + line);
    std::vector<Instance*> chosen;
    for (int stream = 0; stream < streams; stream++) {
      auto key = std::make_tuple(engine, profile, stream);
      chosen.push_back(&instances.try_emplace(key, *engines[engine], profile).first->second);
    }
    if (verb == "loop") {
      loop(chosen, parseShape(shape), graph, seconds);
    } else {
      request(*chosen[0], parseShape(shape));
    }
  }
  // TensorRT's objects must not outlive the logger, and the system frees them faster.
  std::_Exit(0);
}
