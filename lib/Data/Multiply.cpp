// Eigen chooses its instructions when it is compiled. So on x86-64 this file is compiled a second
// time, for AVX2, with Eigen in a namespace of its own.
#include "Data/Multiply.h"

#ifndef CKPT_FOR_AVX2
#include "Data/Vectors.h"
#endif

// With fixed sizes for the caches, the order of the additions is the same on every processor.
#define EIGEN_NO_CPUID
#include <Eigen/Core>

namespace ckpt {

template <typename T>
static void multiplyAs(const Multiplication &job) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Input = Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>;
  auto extent = [](uint64_t count) { return static_cast<Eigen::Index>(count); };
  Input left(reinterpret_cast<const T *>(job.left), extent(job.rows), extent(job.length),
             extent(job.leftPitch));
  Input right(reinterpret_cast<const T *>(job.right), extent(job.length), extent(job.columns),
              extent(job.rightPitch));
  Eigen::Map<Matrix> output(reinterpret_cast<T *>(job.output), left.rows(), right.cols());
  if (!job.adds)
    output.setZero();
  output.noalias() += left * right;
}

#ifdef CKPT_FOR_AVX2
void multiplyWithAvx2(const Multiplication &job) {
#else
void multiply(const Multiplication &job) {
#ifdef __x86_64__
  if (hasAvx2())
    return multiplyWithAvx2(job);
#endif
#endif
  job.isDouble ? multiplyAs<double>(job) : multiplyAs<float>(job);
}

} // namespace ckpt
