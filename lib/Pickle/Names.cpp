#include "Pickle/Names.h"

#include "llvm/ADT/StringExtras.h"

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
  constexpr StringRef modules =
      "BaseHTTPServer CGIHTTPServer ConfigParser Cookie Dialog DocXMLRPCServer FileDialog "
      "HTMLParser Queue ScrolledText SimpleDialog SimpleHTTPServer SimpleXMLRPCServer SocketServer "
      "StringIO Tix Tkconstants Tkdnd Tkinter UserDict UserList UserString __builtin__ _abcoll "
      "_elementtree _winreg anydbm cPickle cStringIO commands cookielib copy_reg dbhash dbm "
      "dumbdbm "
      "dummy_thread gdbm htmlentitydefs httplib markupbase repr robotparser test.test_support "
      "thread "
      "tkColorChooser tkCommonDialog tkFileDialog tkFont tkMessageBox tkSimpleDialog ttk urllib2 "
      "urlparse whichdb xmlrpclib";
  return llvm::is_contained(llvm::split(modules, ' '), module);
}

} // namespace ckpt
