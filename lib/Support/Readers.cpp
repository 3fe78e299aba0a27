#include "Support/Readers.h"

#include "llvm/Support/FileSystem.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <vector>

namespace ckpt {

static constexpr char aclName[] = "system.posix_acl_access";

Readers::Readers(ArrayRef<std::string> inputs, StringRef output) {
  for (const std::string &input : inputs) {
    struct stat status{};
    bool known = stat(input.c_str(), &status) == 0;
    if (known && ((status.st_mode & 0044) == 0044 || llvm::sys::fs::equivalent(input, output)))
      continue;
    // Under an ACL, the group's bits are a bound for all who are listed, and say nothing of it.
    bool byGroup =
        known && (status.st_mode & 0040) && getxattr(input.c_str(), aclName, nullptr, 0) <= 0;
    group =
        byGroup && (anyone || group == status.st_gid) ? std::optional(status.st_gid) : std::nullopt;
    anyone = false;
  }
}

bool Readers::admit(int descriptor, const char *replaced) const {
  struct stat old{}, made{};
  std::vector<char> acl;
  mode_t mode = 0;
  if (stat(replaced, &old) == 0) {
    // Only root can give a file away, and only a member can give it to a group.
    bool sameGroup = fchown(descriptor, -1, old.st_gid) == 0;
    std::ignore = fchown(descriptor, old.st_uid, -1);
    acl.resize(XATTR_SIZE_MAX);
    acl.resize(std::max<ssize_t>(getxattr(replaced, aclName, acl.data(), acl.size()), 0));
    mode = old.st_mode & (sameGroup || (old.st_mode & 0004) ? 0777 : 0707);
    // The folder may have handed down an ACL that the old file did not have.
    std::ignore = fremovexattr(descriptor, aclName);
  } else if (anyone) {
    return true;
  } else {
    mode_t mask = umask(0);
    umask(mask);
    mode = 0666 & ~mask;
    if (group)
      std::ignore = fchown(descriptor, -1, *group);
  }
  if (!anyone) {
    bool byGroup = acl.empty() && fgetxattr(descriptor, aclName, nullptr, 0) <= 0 &&
                   fstat(descriptor, &made) == 0 && group == made.st_gid;
    // A file system without permissions may refuse, and the file is private as it was made.
    std::ignore = fchmod(descriptor, mode & (byGroup ? 0770 : 0700));
    return true;
  }
  return (acl.empty() || fsetxattr(descriptor, aclName, acl.data(), acl.size(), 0) == 0) &&
         fchmod(descriptor, mode) == 0;
}

} // namespace ckpt
