// ckpt-aten: runs ATen operators for ckpt-verify, on the CPU or a GPU. It is the only program that
// links libtorch. It knows nothing of checkpoints or layers.
#include "Allowance.h"
#include "Wire.h"

#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <optional>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

namespace {

using c10::IValue;
using ckpt::Allowance;
using ckpt::wire::Item;
using Tag = Item::Tag;

/// A failure that needs no second look: an argument's, or one that has been explained.
struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

std::string firstLine(const std::exception &error) {
  return {error.what(), std::strcspn(error.what(), "\n")};
}

/// Ends the engine for a failure that says nothing about the files, so that no verdict rests on it.
[[noreturn]] void stop(const std::string &why) {
  std::fprintf(stderr, "\n%s\n", why.c_str());
  _exit(1);
}

/// The CPU's allocator throws a plain c10::Error.
bool isOutOfMemory(const std::exception &error) {
  return dynamic_cast<const std::bad_alloc *>(&error) ||
         dynamic_cast<const c10::OutOfMemoryError *>(&error) ||
         std::strstr(error.what(), "DefaultCPUAllocator");
}

IValue copyToCpu(const IValue &value) {
  if (value.isTensor())
    return value.toTensor().detach().cpu().requires_grad_(value.toTensor().requires_grad());
  if (!value.isList())
    return value;
  c10::impl::GenericList copies(value.toList().elementType());
  for (const IValue &part : value.toListRef())
    copies.push_back(copyToCpu(part));
  return copies;
}

/// Asks the driver itself, since PyTorch's CUDA headers need the CUDA toolkit.
std::string nameOfCard() {
  if (!CKPT_HAS_CUDA)
    throw Failure("PyTorch " CKPT_TORCH_VERSION " was built without CUDA");
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver)
    throw Failure("the NVIDIA driver (libcuda.so.1) is not installed");
  auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  auto getName = reinterpret_cast<int (*)(char *, int, int)>(dlsym(driver, "cuDeviceGetName"));
  std::array<char, 256> name{};
  if (!start || !getName || start(0) != 0 || getName(name.data(), name.size() - 1, 0) != 0)
    throw Failure("the NVIDIA driver finds no GPU");
  return name.data();
}

/// glibc reuses ATen's aligned blocks poorly, and the heap would grow with the bytes that pass. So
/// its holes go back to the system now and then, and not at each `free`, which is slow.
void tendHeap(int64_t passing) {
  constexpr int interval = 64 << 20;
  static int64_t passed = 0;
  if (passed == 0) {
    mallopt(M_MMAP_THRESHOLD, interval / 2);
    mallopt(M_TRIM_THRESHOLD, interval);
  }
  if (passed / interval != (passed + passing) / interval)
    malloc_trim(0);
  passed += passing;
}

at::Tensor mapBytes(const std::string &path, int64_t offset, int64_t size) {
  tendHeap(size);
  int64_t slack = offset % sysconf(_SC_PAGESIZE);
  int file = open(path.c_str(), O_RDONLY);
  void *start = file < 0
                    ? MAP_FAILED
                    : mmap(nullptr, size + slack, PROT_READ, MAP_PRIVATE, file, offset - slack);
  if (start == MAP_FAILED)
    stop("cannot map " + path + ": " + std::strerror(errno));
  close(file);
  at::Tensor bytes = at::from_blob(
      static_cast<char *>(start) + slack, {size}, [=](void *) { munmap(start, size + slack); },
      at::kByte);
  // Streams put elements at any offset, and kernels expect them aligned.
  return offset % 8 ? bytes.clone() : bytes;
}

at::ScalarType typeNamed(const std::string &name) {
  for (int i = 0; i < static_cast<int>(at::ScalarType::NumOptions); ++i)
    if (strcasecmp(c10::toString(static_cast<at::ScalarType>(i)), name.c_str()) == 0)
      return static_cast<at::ScalarType>(i);
  throw Failure("PyTorch " CKPT_TORCH_VERSION " has no type " + name);
}

/// Of a tensor, only the shape.
Item toItem(const IValue &value) {
  if (value.isBool())
    return {Tag::Bool, value.toBool()};
  if (value.isInt())
    return {Tag::Int, value.toInt()};
  if (value.isDouble())
    return {Tag::Real, 0, value.toDouble()};
  if (value.isString())
    return {Tag::Text, 0, 0, value.toStringRef()};
  if (value.isTensor())
    return toItem(value.toTensor().sizes());
  Item list{value.isList() ? Tag::List : Tag::None};
  if (value.isList())
    for (const IValue &part : value.toListRef())
      list.items.push_back(toItem(part));
  return list;
}

class Engine {
public:
  void run(int64_t slot, const std::string &operation, const std::vector<Item> &arguments) {
    Result result;
    try {
      result.value = compute(operation, arguments);
    } catch (const Failure &failure) {
      result.failure = failure.what();
    } catch (const std::exception &error) {
      result.failure = firstLine(error);
      bool unexplained = !device.is_cpu() && operation != "start" && !Allowance::wasExceeded() &&
                         !failsOnCpu(operation, arguments);
      if (isOutOfMemory(error) && !Allowance::wasExceeded())
        stop("it ran out of memory in " + operation + ": " + result.failure);
      if (unexplained)
        stop(operation + " failed on the GPU: " + result.failure);
    }
    slots[slot] = std::move(result);
  }

  Item answer(const std::vector<Item> &wanted) {
    Item list{Tag::List};
    for (const Item &slot : wanted) {
      const Result &result = slots[slot.integer];
      list.items.push_back(result.failure.empty() ? toItem(result.value)
                                                  : Item{Tag::Failure, 0, 0, result.failure});
    }
    return list;
  }

private:
  struct Result {
    IValue value;
    std::string failure;
  };

  struct Call {
    c10::OperatorHandle handle;
    std::vector<IValue> stack;
  };

  const IValue &held(const Item &slot) {
    const Result &result = slots.at(slot.integer);
    return result.failure.empty() ? result.value : throw Failure(result.failure);
  }

  /// Only if the CPU rejects them too are the arguments at fault, and not the GPU or its libraries.
  bool failsOnCpu(const std::string &operation, const std::vector<Item> &given) {
    if (operation == "pick")
      return true;
    std::optional<Call> call;
    try {
      // A GPU that has failed once fails here again.
      bytesOnDevice("1").cpu();
      if (operation == "map" || operation == "bytes" || operation == "place" ||
          operation == "gradient" || operation == "backward" || operation == "seed")
        return false;
      call = prepare(operation, given);
      std::ranges::transform(call->stack, call->stack.begin(), copyToCpu);
    } catch (const std::exception &) {
      return false;
    }
    try {
      call->handle.callBoxed(&call->stack);
      return false;
    } catch (const std::exception &error) {
      return !isOutOfMemory(error);
    }
  }

  at::Tensor bytesOnDevice(const std::string &bytes) const {
    return at::from_blob(const_cast<char *>(bytes.data()), {static_cast<int64_t>(bytes.size())},
                         at::kByte)
        .to(device, at::kByte, false, /*copy=*/true);
  }

  IValue compute(const std::string &operation, const std::vector<Item> &given) {
    if (operation == "forget")
      return {};
    if (operation == "start")
      return start(given.at(0).text);
    if (operation == "allow") {
      bool exceeded = Allowance::wasExceeded();
      Allowance::grant(given.at(0).integer);
      return exceeded;
    }
    if (Allowance::wasExceeded())
      throw Failure("an earlier operator needed too much memory");
    if (operation == "map")
      return mapBytes(given.at(0).text, given.at(1).integer, given.at(2).integer).to(device);
    if (operation == "bytes")
      return bytesOnDevice(given.at(0).text);
    if (operation == "place")
      return held(given.at(0)).toTensor().to(device);
    if (operation == "pick")
      return held(given.at(0)).toList().get(given.at(1).integer);
    if (operation == "gradient") {
      held(given.at(1)); // The call of backward, whose failure passes on.
      const at::Tensor &gradient = held(given.at(0)).toTensor().grad();
      return gradient.defined() ? gradient : held(given.at(0)).toTensor().detach().mul(0);
    }
    if (operation == "backward") {
      if (const at::Tensor &loss = held(given.at(0)).toTensor(); loss.requires_grad())
        loss.backward();
      return {};
    }
    if (operation == "seed") {
      at::manual_seed(given.at(0).integer);
      return {};
    }
    return dispatch(operation, given);
  }

  IValue start(const std::string &name) {
    c10::impl::GenericList facts(c10::AnyType::get());
    facts.push_back(ckpt::wire::version);
    facts.push_back(CKPT_TORCH_VERSION);
    facts.push_back(name == "cuda" ? nameOfCard() : "CPU");
    device = at::Device(name);
    at::globalContext().setAllowTF32CuBLAS(false);
    // cuDNN checks shapes less than the CPU does, and ATen has its own kernels for float64.
    at::globalContext().setUserEnabledCuDNN(false);
    // A driver that is too old for this PyTorch shows only at the first use.
    bytesOnDevice("1");
    return facts;
  }

  /// `operation` is a name and an overload, as in "add.Tensor". Arguments go by position.
  Call prepare(const std::string &operation, const std::vector<Item> &given) try {
    size_t dot = operation.find('.');
    c10::OperatorHandle handle = c10::Dispatcher::singleton().findSchemaOrThrow(
        ("aten::" + operation.substr(0, dot)).c_str(),
        dot == std::string::npos ? "" : &operation[dot + 1]);
    const std::vector<c10::Argument> &declared = handle.schema().arguments();
    std::vector<IValue> stack;
    for (size_t i = 0; i < std::max(given.size(), declared.size()); ++i)
      stack.push_back(i < given.size() ? convert(given[i], declared.at(i).type())
                                       : declared[i].default_value().value());
    return {handle, std::move(stack)};
  } catch (const std::exception &error) {
    throw Failure(firstLine(error));
  }

  IValue dispatch(const std::string &operation, const std::vector<Item> &given) {
    auto [handle, stack] = prepare(operation, given);
    handle.callBoxed(&stack);
    for (const IValue &result : stack)
      if (result.isTensor() && result.toTensor().defined() && !result.toTensor().is_cpu())
        Allowance::check(result.toTensor().storage().nbytes());
    if (stack.size() == 1)
      return stack[0];
    c10::impl::GenericList results(c10::AnyType::get());
    for (const IValue &result : stack)
      results.push_back(result);
    return results;
  }

  IValue convert(const Item &item, c10::TypePtr type) {
    if (auto optional = type->cast<c10::OptionalType>())
      type = optional->getElementType();
    switch (item.tag) {
    case Tag::Bool:
      return item.integer != 0;
    case Tag::Int:
      return item.integer;
    case Tag::Real:
      return item.real;
    case Tag::Slot:
      return held(item);
    case Tag::Text:
      return item.text;
    case Tag::Type:
      return typeNamed(item.text);
    case Tag::List: {
      c10::impl::GenericList list(type->containedTypes().at(0));
      for (const Item &part : item.items)
        list.push_back(convert(part, list.elementType()));
      return list;
    }
    default:
      return {};
    }
  }

  at::Device device = at::kCPU;
  std::unordered_map<int64_t, Result> slots;
};

} // namespace

int main() try {
  // Libraries print their complaints on the standard output, which carries our answers.
  FILE *answers = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  Allowance allowance;
  c10::SetCPUAllocator(&allowance, /*priority=*/1);
  Engine engine;
  for (Item request; ckpt::wire::read(stdin, request);) {
    const std::string &operation = request.items.at(1).text;
    if (operation != "read") {
      engine.run(request.items[0].integer, operation, request.items.at(2).items);
      continue;
    }
    std::string answer;
    ckpt::wire::append(answer, engine.answer(request.items.at(2).items));
    std::fwrite(answer.data(), 1, answer.size(), answers);
    std::fflush(answers);
  }
  // Unloading libtorch takes as long as a small comparison.
  _exit(0);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
