#pragma once

#include "bk/export.hpp"
#include "bk/plugin/device.hpp"

/// Optional abilities. A Device or its Work that has one derives from that class too.
namespace bk::plugin {

/// For a Device whose memory other libraries use from streams of their own, by DLPack.
class BK_API SharedStreams {
 public:
  virtual ~SharedStreams();

  /// Makes later work follow all that is now queued on the default stream. The host goes on.
  virtual void follow_default_stream() = 0;
  /// Returns once the work of every library on this device is done.
  virtual void wait_for_all_streams() noexcept = 0;
};

}  // namespace bk::plugin
