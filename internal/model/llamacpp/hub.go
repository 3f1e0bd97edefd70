package llamacpp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

var errRefused = errors.New("the hub refused")

// repository is a model on the hub, and its folder in the cache that the hub's
// own tools use too.
type repository struct {
	Options
	name, quant, commit string
	endpoint, token     string
	dir                 string
}

type file struct {
	Path, OID string
	Size      int64
	LFS       struct{ OID string }
}

func newRepository(name string, opts Options) *repository {
	env := opts.Getenv
	cache := cmp.Or(env("XDG_CACHE_HOME"), filepath.Join(env("HOME"), ".cache"))
	home := cmp.Or(env("HF_HOME"), filepath.Join(cache, "huggingface"))
	r := &repository{Options: opts, commit: "main", token: env("HF_TOKEN")}
	r.name, r.quant, _ = strings.Cut(name, ":")
	r.CacheDir = cmp.Or(opts.CacheDir, filepath.Join(cache, "hame"))
	r.endpoint = strings.TrimRight(cmp.Or(env("HF_ENDPOINT"), "https://huggingface.co"), "/")
	r.dir = filepath.Join(cmp.Or(env("HF_HUB_CACHE"), filepath.Join(home, "hub")), "models--"+strings.ReplaceAll(r.name, "/", "--"))
	if r.token == "" {
		stored, _ := os.ReadFile(filepath.Join(home, "token")) // Most models need none.
		r.token = strings.TrimSpace(string(stored))
	}
	return r
}

// get returns a response with status 200 or 206.
func (r *repository) get(ctx context.Context, path string, from int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.endpoint+path, nil)
	if err != nil {
		return nil, fmt.Errorf("HF_ENDPOINT is not a URL: %w", err)
	}
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Host != request.URL.Host || next.URL.Scheme != request.URL.Scheme {
			next.Header.Del("Authorization")
		}
		if len(via) > 10 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the hub (HF_ENDPOINT names another): %w", err)
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusPartialContent:
		return response, nil
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		err = fmt.Errorf("%w %s (%s); check the name, and set HF_TOKEN if the model is gated", errRefused, r.name, response.Status)
	default:
		err = fmt.Errorf("the hub answered %s for %s; try again later", response.Status, r.name)
	}
	response.Body.Close()
	return nil, err
}

func (r *repository) getJSON(ctx context.Context, path string, value any) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	response, err := r.get(ctx, path, 0)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, 32<<20)).Decode(value); err != nil {
		return fmt.Errorf("cannot read the hub's description of %s: %w", r.name, err)
	}
	return nil
}

// list returns the repository's files, and notes its latest commit.
func (r *repository) list(ctx context.Context) ([]file, error) {
	var listed, files []file
	if err := r.getJSON(ctx, "/api/models/"+r.name+"/tree/main?recursive=true", &listed); err != nil {
		return nil, err
	}
	var about struct{ SHA string }
	if r.getJSON(ctx, "/api/models/"+r.name, &about) == nil && isHex(about.SHA) {
		r.commit = about.SHA
	}
	for _, f := range listed {
		// Both become paths here, so neither may lead out of the cache.
		if filepath.IsLocal(f.Path) && isHex(cmp.Or(f.LFS.OID, f.OID)) {
			files = append(files, f)
		}
	}
	return files, nil
}

func isHex(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdef") == "" }
