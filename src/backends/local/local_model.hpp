#pragma once

#include <cochat/local.hpp>
#include <memory>
#include <mutex>
#include <string>

namespace cochat::backends {

/// A predictor whose declaration has been checked.
struct LoadedPredictor {
  std::unique_ptr<Predictor> predictor;
  PredictorDeclaration declaration;

  /// Throws an `Error` of kind `invalid_request` for a bad device hint, or a member that would
  /// change the answer and is not declared.
  PredictorInput input_for(const ChatRequest& request) const;
  bool takes(std::string_view name) const;
};

/// A model that is loaded once, whichever threads ask. Make it with `std::make_shared`.
class LocalModel : public std::enable_shared_from_this<LocalModel> {
 public:
  LocalModel(std::string name, LocalBackend::Loader load)
      : name_(std::move(name)), load_(std::move(load)) {}

  const std::string& name() const { return name_; }
  /// The result lives as long as the model. Cancelling this ends only the wait, not the loading.
  boost::asio::awaitable<const LoadedPredictor*> loaded();

 private:
  struct Loading;
  static boost::asio::awaitable<void> load(std::shared_ptr<LocalModel> self,
                                           std::shared_ptr<Loading> loading);

  const std::string name_;
  const LocalBackend::Loader load_;
  std::mutex mutex_;
  std::shared_ptr<Loading>
      loading_;  // Null until a call loads, and after a load that may be retried.
};

/// A loader of a predictor that does all its blocking, loading included, on `executor`.
LocalBackend::Loader off_thread(boost::asio::any_io_executor executor,
                                LocalBackend::BlockingLoader load);

}  // namespace cochat::backends
