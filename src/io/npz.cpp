// Reads and writes NumPy's .npz archives.

#include <zip.h>

#include <array>
#include <deque>
#include <memory>

#include "bk/io.hpp"
#include "src/core/fail.hpp"
#include "src/core/printable.hpp"
#include "src/io/files.hpp"
#include "src/io/npy.hpp"
#include "src/io/npy_header.hpp"

namespace bk {

using namespace detail;

namespace {

using Zip = std::unique_ptr<zip_t, void (*)(zip_t*)>;
using Source = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;

/// Deflate cannot shrink anything by more than this.
constexpr std::uint64_t best_compression = 1032;

Zip open_for_reading(const std::filesystem::path& path) {
  int code = 0;
  Zip zip(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (zip) return zip;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail<FileError>("it is not a sound .npz file: {}", reason);
}

Tensor read_member(zip_t* zip, const zip_stat_t& member, Device& device) {
  if (member.comp_method != ZIP_CM_STORE && member.comp_method != ZIP_CM_DEFLATE)
    fail<FileError>("it is compressed by a method other than deflate");
  if (member.size >
      member.comp_size * (member.comp_method == ZIP_CM_STORE ? 1 : best_compression)) {
    fail<FileError>("it claims {} bytes, which its {} in the archive cannot hold", member.size,
                    member.comp_size);
  }
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(zip, member.index, 0), zip_fclose);
  if (!file) throw FileError(zip_strerror(zip));
  const auto read_some = [&](std::span<std::byte> bytes) {
    const zip_int64_t count = zip_fread(file.get(), bytes.data(), bytes.size());
    if (count < 0) throw FileError(zip_file_strerror(file.get()));
    return static_cast<std::size_t>(count);
  };
  Tensor x = read_npy(
      [&](std::span<std::byte> bytes) {
        while (!bytes.empty()) {
          // zlib counts in 32 bits.
          const std::size_t count =
              read_some(bytes.first(std::min<std::size_t>(bytes.size(), 1U << 30)));
          if (count == 0) fail<FileError>("it ends early");
          bytes = bytes.subspan(count);
        }
      },
      member.size, device);
  // libzip compares the checksum when it reaches the end.
  for (std::array<std::byte, 4096> rest{}; read_some(rest) != 0;) {
  }
  return x;
}

/// The bytes of an archive that is built in memory.
class ArchiveWriter {
 public:
  ArchiveWriter()
      : buffer_(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free),
        zip_(nullptr, zip_discard) {
    if (buffer_) zip_.reset(zip_open_from_source(buffer_.get(), ZIP_TRUNCATE, nullptr));
    if (!zip_) throw std::bad_alloc();
    zip_source_keep(buffer_.get());
  }

  void add(const std::string& name, const Tensor& x, bool compressed) {
    const auto fragment = [](std::span<const char> bytes) {
      return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())),
                                   bytes.size()};
    };
    const std::array parts{fragment(preambles_.emplace_back(npy_preamble(x.dtype(), x.shape()))),
                           fragment(bytes_of(elements_.emplace_back(on_host(x))))};
    Source source(zip_source_buffer_fragment(zip_.get(), parts.data(), parts.size(), 0),
                  zip_source_free);
    const zip_int64_t index =
        source ? zip_file_add(zip_.get(), (name + ".npy").c_str(), source.get(), ZIP_FL_ENC_UTF_8)
               : -1;
    check(index >= 0);
    [[maybe_unused]] const zip_source_t* owned_by_archive = source.release();
    constexpr zip_uint32_t level = 6;
    check(zip_set_file_compression(zip_.get(), static_cast<zip_uint64_t>(index),
                                   compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, level) == 0);
  }

  void write(std::ostream& stream) {
    if (elements_.empty()) {
      // libzip writes nothing for an empty archive, which is just an end record.
      stream << "PK\x05\x06" << std::string(18, '\0');
      return;
    }
    check(zip_close(zip_.get()) == 0);
    [[maybe_unused]] const zip_t* freed_by_closing = zip_.release();
    std::vector<char> chunk(std::size_t{1} << 16);
    zip_int64_t count = zip_source_open(buffer_.get());
    while (count >= 0 && (count = zip_source_read(buffer_.get(), chunk.data(), chunk.size())) > 0)
      stream.write(chunk.data(), count);
    if (count < 0)
      throw FileError(std::string("save_npz: ") +
                      zip_error_strerror(zip_source_error(buffer_.get())));
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) throw FileError(std::string("save_npz: ") + zip_strerror(zip_.get()));
  }

  // libzip reads these when it closes the archive.
  std::deque<std::string> preambles_;
  std::vector<Tensor> elements_;
  Source buffer_;
  Zip zip_;
};

}  // namespace

const Tensor& Archive::at(const std::string& name) const {
  if (const auto found = tensors_.find(name); found != tensors_.end()) return found->second;
  if (const auto found = skipped_.find(name); found != skipped_.end())
    fail<FileError>("{}: member \"{}\": {}", path_, name, found->second);
  std::string names;
  for (const auto& [known, tensor] : tensors_)
    names += (names.empty() ? "" : ", ") + printable(known);
  fail<FileError>("{}: there is no member \"{}\". It has: {}", path_, name,
                  names.empty() ? "none" : names);
}

Archive load_npz(const std::filesystem::path& path, Device& device) {
  std::uint64_t unclaimed = InputFile(path).size;
  Archive archive;
  archive.path_ = path.string();
  naming_file(archive.path_, [&] {
    const Zip zip = open_for_reading(path);
    for (zip_int64_t index = 0; index < zip_get_num_entries(zip.get(), 0); ++index) {
      zip_stat_t member;
      if (zip_stat_index(zip.get(), static_cast<zip_uint64_t>(index), 0, &member) != 0)
        throw FileError(zip_strerror(zip.get()));
      if (member.comp_size > unclaimed)
        fail<FileError>("its members claim more bytes than the file has");
      unclaimed -= member.comp_size;
      std::string name = member.name;
      // macOS adds a hidden file for each one that it archives.
      if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) {
        archive.skipped_[name] = "it is not a .npy file";
        continue;
      }
      name.resize(name.size() - 4);
      naming_file("member \"" + printable(name) + "\"", [&] {
        try {
          if (!archive.tensors_.emplace(name, read_member(zip.get(), member, device)).second)
            fail<FileError>("two members have this name");
        } catch (const NotNumeric& reason) {
          archive.skipped_[name] = reason.what();
        }
      });
    }
  });
  return archive;
}

void save_npz(const std::filesystem::path& path, const std::map<std::string, Tensor>& tensors,
              const NpzOptions& options) {
  ArchiveWriter writer;
  for (const auto& [name, x] : tensors) {
    if (name.find('\0') != std::string::npos)
      fail<ValueError>("save_npz: the name \"{}\" has a null character", printable(name));
    writer.add(name, x, options.compressed);
  }
  write_atomically(path, [&](std::ostream& stream) { writer.write(stream); });
}

}  // namespace bk
