#include "Aten/Engine.h"

#include "Aten/Locate.h"

#include "llvm/Support/Errno.h"

#include <array>
#include <cmath>
#include <csignal>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ckpt {

using Tag = wire::Item::Tag;

Argument::Argument(const DType &type)
    : Item{Tag::Type, 0, 0, (type.stem.empty() ? type.name : type.stem).str()} {}

Argument::Argument(const Array &array)
    : Item(array ? Item{Tag::Slot, array.slot->number} : Item()) {}

Array::Slot::~Slot() {
  engine.send(number, "forget", {});
  engine.freeSlots.push_back(number);
}

Shape Array::shape() const {
  Shape extents;
  for (std::vector<wire::Item> answer = engine().read(*this); wire::Item &extent : answer[0].items)
    extents.push_back(extent.integer);
  return extents;
}

int64_t Array::extent(int64_t axis) const {
  Shape extents = shape();
  axis += axis < 0 ? std::ssize(extents) : 0;
  return axis >= 0 && axis < std::ssize(extents) ? extents[axis] : 1;
}

double Array::item() const {
  wire::Item answer = engine().read((*this)("to.dtype", wideType())("item"))[0];
  return answer.tag == Tag::Real ? answer.real : NAN;
}

std::string Array::failure() const {
  wire::Item answer = engine().read(*this)[0];
  return answer.tag == Tag::Failure ? answer.text : "";
}

Expected<std::unique_ptr<Engine>> Engine::launch(StringRef device) {
  std::string program = TRY(locateEngine());
  std::unique_ptr<Engine> engine(new Engine);
  std::array<int, 2> ends{};
  engine->complaints = std::tmpfile();
  if (!engine->complaints || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return cannotCheck("cannot start ckpt-aten: " + llvm::sys::StrError());
  engine->channel = fdopen(ends[0], "r");

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(engine->complaints), STDERR_FILENO);
  std::array<char *, 2> words{program.data(), nullptr};
  int code = posix_spawn(&engine->process, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (code != 0)
    return cannotCheck("cannot start " + program + ": " + llvm::sys::StrError(code));
  engine->device = device;
  engine->greeting = engine->call("start", {device});
  engine->flush();
  return engine;
}

Engine::~Engine() {
  greeting = {};
  for (FILE *file : {channel, complaints})
    if (file)
      std::fclose(file);
  if (process > 0) {
    kill(process, SIGKILL);
    waitpid(process, nullptr, 0);
  }
}

Error Engine::check() {
  wire::Item facts = read(greeting)[0];
  if (lost) {
    std::array<char, 512> line{};
    if (std::fseek(complaints, 0, SEEK_SET) == 0)
      while (std::fgets(line.data(), line.size(), complaints))
        ;
    StringRef last = StringRef(line.data()).trim();
    return cannotCheck("ckpt-aten stopped: " +
                       (last.empty() ? "it crashed, or ran out of memory" : last));
  }
  if (facts.tag == Tag::Failure)
    return cannotCheck(
        formatted("cannot use {0}: {1}; {2}", device, facts.text,
                  StringRef(facts.text).contains("without CUDA")
                      ? adviceForCuda()
                      : "it takes an NVIDIA GPU and a driver that `nvidia-smi` shows, or else "
                        "verify on the CPU"));
  if (facts.items.size() != 3 || facts.items[0].integer != wire::version)
    return cannotCheck("ckpt-aten is of another release; build it again");
  release = facts.items[1].text;
  deviceName = facts.items[2].text;
  return Error::success();
}

void Engine::send(int64_t slot, StringRef operation, ArrayRef<Argument> arguments) {
  wire::Item list{Tag::List, 0, 0, "", {arguments.begin(), arguments.end()}};
  wire::append(queued, {Tag::List, 0, 0, "", {Argument(slot), Argument(operation), list}});
  if (queued.size() > 16 << 10)
    flush();
}

void Engine::flush() {
  for (StringRef rest = queued; !rest.empty() && !lost;) {
    ssize_t sent = llvm::sys::RetryAfterSignal(-1, ::send, fileno(channel), rest.data(),
                                               rest.size(), MSG_NOSIGNAL);
    lost = sent < 0;
    rest = rest.substr(sent);
  }
  queued.clear();
}

Array Engine::call(StringRef operation, ArrayRef<Argument> arguments) {
  if (freeSlots.empty())
    freeSlots.push_back(slotCount++);
  Array result;
  result.slot = std::make_shared<Array::Slot>(*this, freeSlots.back());
  freeSlots.pop_back();
  send(result.slot->number, operation, arguments);
  return result;
}

std::vector<wire::Item> Engine::read(ArrayRef<Array> arrays) {
  send(0, "read", SmallVector<Argument, 4>(arrays));
  flush();
  wire::Item answer;
  lost = lost || !wire::read(channel, answer) || answer.items.size() != arrays.size();
  return lost ? std::vector(arrays.size(), wire::Item{Tag::Failure, 0, 0, "ckpt-aten stopped"})
              : answer.items;
}

bool Engine::within(uint64_t bytes, function_ref<void()> work) {
  call("allow", {bytes});
  work();
  return read(call("allow", {0}))[0].integer == 0;
}

Array Engine::noise(const Shape &shape) { return call("randn", {shape, wideType()})("place"); }

Array Engine::zeros(const Shape &shape) { return call("zeros", {shape, wideType()})("place"); }

const DType &wideType() {
  static const DType &type = *DType::named("float64");
  return type;
}

Array concatenate(const Arrays &parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : parts[0].engine().call("cat", {parts, axis});
}

} // namespace ckpt
