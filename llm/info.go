package llm

// Info holds the facts about a model. Sessions log it, so it holds no secret.
// The zero value of each fact is what is assumed of an unknown model.
type Info struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
	// Encoder names the wire and the version of its encoding: "anthropic/1".
	Encoder string `json:"encoder,omitempty"`

	// Window and MaxOutput are in tokens; zero means unknown.
	Window    int    `json:"window,omitempty"`
	MaxOutput int    `json:"max_output,omitempty"`
	Price     *Price `json:"price,omitempty"`

	// Capability is "frontier", "strong" or "small"; Weights is "open" or
	// "closed"; Quantisation is like "Q4_K_M"; Hosting is "hosted" or "local".
	// None implies another, and each is empty when unknown.
	Capability   string `json:"capability,omitempty"`
	Weights      string `json:"weights,omitempty"`
	Quantisation string `json:"quantisation,omitempty"`
	Hosting      string `json:"hosting,omitempty"`

	// NoTools marks a model without native tool calling.
	NoTools  bool `json:"no_tools,omitempty"`
	NoImages bool `json:"no_images,omitempty"`
	NoPDF    bool `json:"no_pdf,omitempty"`
	// Patch marks a model that was trained to edit with apply_patch.
	Patch bool `json:"patch,omitempty"`
}

// Name is "provider/id".
func (i Info) Name() string { return i.Provider + "/" + i.ID }

// Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
}

// Cost is the price of one request, in US dollars.
func (p *Price) Cost(u Usage) float64 {
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
}
