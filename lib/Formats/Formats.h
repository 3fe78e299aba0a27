// The formats that there are, and how one is chosen.
#pragma once

#include "Formats/Format.h"

namespace ckpt {

/// What `torch.save` and `pickle.dump` write.
const SaveFormat &checkpointFormat();
const SaveFormat &safetensorsFormat();
/// A folder of files in a SaveFormat, with an index.
const Format &shardedFormat();
/// TorchScript, of which only the weights are read.
const Format &scriptFormat();
/// A program from `torch.export`, of which only the weights are read.
const Format &exportedFormat();
/// The `.ckir` text form.
const Format &textFormat();

/// What `torch.distributed.checkpoint` writes, with its own writer and with Hugging Face's.
const JoinedFormat &dcpFormat();
const JoinedFormat &dcpSafetensorsFormat();
/// A file of DTensors or ShardedTensors for each rank.
const JoinedFormat &rankFilesFormat();
/// DeepSpeed's ZeRO.
const JoinedFormat &zeroFormat();

/// The format of a folder that several ranks have written, or null for any other folder.
const JoinedFormat *joinedFormatOf(const FolderNames &names);
/// A file that no other format recognizes is treated as a checkpoint, since a pickle has no
/// signature.
const Format &formatOf(const Input &input);
const SaveFormat &saveFormatOf(const Input &input);
/// The format that a graph is written in, unless it is fitted to another.
const SaveFormat &formatOf(const Graph &graph);

/// These return null for torch's own checkpoints, which have no target name or suffix of their own.
const SaveFormat *formatByName(StringRef target);
const SaveFormat *formatBySuffix(StringRef path);

} // namespace ckpt
