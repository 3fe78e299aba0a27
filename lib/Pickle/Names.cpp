#include "Pickle/Names.h"

namespace ckpt {
namespace {

struct Renaming {
  StringRef python2, python3;
};

constexpr Renaming renamings[] = {{"__builtin__", "builtins"}, {"copy_reg", "copyreg"}};

} // namespace

StringRef modernModule(StringRef module) {
  for (auto [python2, python3] : renamings)
    if (module == python2)
      return python3;
  return module;
}

StringRef portableModule(StringRef module) {
  for (auto [python2, python3] : renamings)
    if (module == python3)
      return python2;
  return module;
}

bool isRemappedModule(StringRef module) {
  return llvm::is_contained(
      {"BaseHTTPServer", "CGIHTTPServer", "ConfigParser", "Cookie",       "Dialog",
       "FileDialog",     "HTMLParser",    "Queue",        "ScrolledText", "SimpleDialog",
       "SocketServer",   "StringIO",      "Tkinter",      "UserDict",     "UserList",
       "UserString",     "anydbm",        "cPickle",      "cStringIO",    "commands",
       "cookielib",      "dbhash",        "dumbdbm",      "dummy_thread", "gdbm",
       "htmlentitydefs", "httplib",       "markupbase",   "repr",         "robotparser",
       "thread",         "urllib2",       "urlparse",     "whichdb",      "xmlrpclib"},
      module);
}

} // namespace ckpt
