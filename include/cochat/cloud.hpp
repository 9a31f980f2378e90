#pragma once

#include <string>
#include <string_view>

namespace cochat {

/// A cloud that hosts providers' models, with its own URLs and credentials. Later releases may add
/// values.
enum class Cloud {
  none,     ///< The server is called as its dialect has it.
  azure,    ///< Azure OpenAI. A request's model is the deployment.
  vertex,   ///< Google's Vertex AI, for `Api::gemini` and `Api::messages`.
  bedrock,  ///< Amazon Bedrock, for any dialect but `Api::gemini`.
  foundry,  ///< Microsoft Foundry, for `Api::messages`. A request's model is the deployment.
};

/// Its name in flags, variables and files, which is that of the value.
std::string_view to_string(Cloud cloud);
/// The cloud of that name, in any letter case. Throws an `Error` of kind `invalid_request` that
/// lists the names.
Cloud cloud_named(std::string_view name);

/// An account at a cloud. It applies only while `ClientConfig::base_url` is empty, at its
/// `endpoint`, or at a host of Azure's for an account there, so its credentials go nowhere else.
/// cochat reads no credential files, and never asks a metadata service.
struct CloudAccount {
  CloudAccount() = default;

  Cloud cloud = Cloud::none;  ///< Which cloud.
  std::string endpoint;       ///< The URL that it was given for, or empty for the cloud's own.
  std::string api_key;        ///< Its key, unless the client has a key or token of its own.
  std::string bearer_token;   ///< Its token, likewise.
  std::string api_version;    ///< The version of Azure's API, or empty.
  std::string project;        ///< The project on Vertex AI, or the resource on Foundry.
  std::string region;         ///< On Bedrock, and on Vertex AI, where it is "global" if empty.
  /// On Bedrock with no other key or token, a short-term key is made of this and the next two.
  std::string access_key_id;
  std::string secret_access_key;  ///< It is never sent.
  std::string session_token;      ///< That of temporary credentials, or empty.
};

}  // namespace cochat
