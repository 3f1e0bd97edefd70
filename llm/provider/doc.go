// Package provider opens a model by its name, such as "anthropic/claude-opus-5-5".
//
// # The table of models
//
// make models generates the built-in table from catwalk (MIT License, © Charmbracelet, Inc) and
// llm/provider/internal/catalogue/corrections.tsv. Costs are list prices, except on OpenRouter,
// which reports the charge. DeepSeek is priced at its peak rate, and the prices of Claude Fable
// 5.2, Mythos 5.2, Opus 5.6 and Sonnet 5.6, of GPT-6.2 and 6.3, of Gemini 4 Carbon, Neon and
// Hydrogen, and of the models at Mistral, Groq and Together are second-hand or carried over
// from their forerunners.
//
// # Unknown models
//
// An unknown id takes the facts of its nearest relative in the table: claude-opus-7 those of
// the latest Opus. hame says so at the start, and marks the cost and the window with ~, or
// estimated in JSON. A date, and what a cloud adds to an id, are ignored. An id with no
// relative gets native tool calls and images, and its cost is unknown.
//
// If a server counts no tokens, hame estimates them, with nothing taken as cached. Budgets then
// still hold, and the cost is marked in the same way.
//
// # Long prompts
//
// Above these sizes the whole request costs more. catwalk lacks these prices; they are
// second-hand, and agree with the catalogue of Pi 1.10.0 for the models that it prices so.
//
//   - GPT-5.4 and later, except mini and nano: above 272,000 tokens, twice for input and 1.5
//     times for output.
//   - Gemini 2.5 Pro to 3.1 Pro: the same, above 200,000.
//   - Grok 4.3 and later: twice, above 200,000.
//   - Claude Haiku 5.5: five times, above 100,000.
//
// # Clouds
//
//   - bedrock: an API key, stored or in AWS_BEARER_TOKEN_BEDROCK; else AWS's usual chain:
//     variables, AWS_PROFILE, SSO, roles. Its place comes from AWS_REGION, or the profile's
//     region.
//   - vertex: Google's application default credentials: gcloud auth application-default login,
//     GOOGLE_APPLICATION_CREDENTIALS, or the machine's account. Its place comes from
//     GOOGLE_CLOUD_PROJECT, or the credentials' project; GOOGLE_CLOUD_LOCATION, or global. For
//     Claude, ANTHROPIC_VERTEX_PROJECT_ID and CLOUD_ML_REGION come first.
//   - azure: a key, stored or in AZURE_OPENAI_API_KEY; else Microsoft Entra's usual chain:
//     variables, workload or managed identity, az login. Its place comes from
//     AZURE_OPENAI_ENDPOINT.
//
// What they serve:
//
//   - Bedrock serves Claude only. An inference profile or a versioned id goes to
//     bedrock-runtime, and a plain id such as anthropic.claude-opus-5-5 to bedrock-mantle.
//   - Azure takes a deployment's name as the id. One with claude in it gets the Messages wire,
//     and any other the Responses wire. For a model that lacks that, set {"providers":
//     {"azure": {"wire": "openai-chat"}}}. A --base-url outside Azure gets an Entra token only
//     if AZURE_TENANT_ID, AZURE_CLIENT_ID or AZURE_TOKEN_CREDENTIALS is set.
//
// Signing and credentials come from aws-sdk-go-v2, golang.org/x/oauth2/google and azidentity.
// They read no file and ask no server unless their provider is chosen.
// ANTHROPIC_BEDROCK_BASE_URL and ANTHROPIC_VERTEX_BASE_URL replace the addresses.
//
// # Models that hame runs
//
// llama-server must be on PATH. It listens on loopback with a random key, and ends with hame,
// even after kill -9. The window is the model's own, up to 32,768 tokens, unless
// --context-window sets it. Images are not supported.
//
// hame doctor warns of a llama.cpp that uses neither a GPU nor vector instructions, such as
// conda-forge's build for x86 processors. dev/scripts/install-llama.sh, which make run calls,
// gets a fast one and prints its folder. It keeps a fast one that is on PATH; otherwise it
// tries Homebrew, conda-forge (for a GPU), apt and dnf, and then builds one in .tools/llama,
// which needs a C++ compiler and Python 3.
//
// Downloads resume, are checked against their hashes, and share the cache of the hub's own
// tools. HF_ENDPOINT, HF_TOKEN, HF_HOME, HF_HUB_CACHE and HF_HUB_OFFLINE are honoured. A cached
// model is never checked for updates; delete its folder to get a newer one.
//
// A repository with only safetensors is converted once, by llama.cpp's own converter. That
// needs llama-quantize, and Python 3.10 or later with venv. hame installs the converter and
// PyTorch in its cache, and removes them afterwards. For SmolLM3-3B it downloads 6.2 GB of
// weights, needs about 20 GB of disk for a while, and makes a file of 1.9 GB.
package provider
