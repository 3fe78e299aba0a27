// The entry points of the programs that the one executable holds.
#pragma once

namespace ckpt {

int optMain(int argc, char **argv);
int infoMain(int argc, char **argv);
int rulesMain(int argc, char **argv);
int verifyMain(int argc, char **argv);

} // namespace ckpt
