package registries

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hame/hame/internal/process/proxy"
)

const (
	sampleTimeout = 10 * time.Second
	maxPage       = 1 << 20
	maxRedirects  = 5
)

// downloadHosts asks each index where one well-known package lies.
func (m manager) downloadHosts(ctx context.Context, indexes []*url.URL) (hosts []string) {
	if m.sample == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	for _, index := range indexes {
		for _, download := range m.sample(ctx, index) {
			hosts = append(hosts, hostsOnTheWay(ctx, download)...)
		}
	}
	// An index may be private, but cannot make the user's other machines public.
	return slices.DeleteFunc(hosts, func(host string) bool { return !proxy.ValidHost(host) || proxy.PrivateHost(host) })
}

// hostsOnTheWay returns an address's host, and those that it redirects to.
func hostsOnTheWay(ctx context.Context, address string) (hosts []string) {
	for range maxRedirects {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			break
		}
		hosts = append(hosts, strings.ToLower(request.URL.Hostname()))
		response, err := publicOnly().RoundTrip(request)
		if err != nil {
			break
		}
		response.Body.Close()
		next, err := response.Location()
		if err != nil || response.StatusCode/100 != 3 {
			break
		}
		address = next.String()
	}
	return hosts
}

// publicOnly reaches any public host, and those named.
func publicOnly(named ...string) *proxy.Dialer {
	return &proxy.Dialer{Check: func(_ context.Context, host string, _ int) (bool, bool, string) {
		return true, slices.Contains(named, host), ""
	}}
}

// page returns the start of a page of an index, or nothing.
func page(ctx context.Context, address *url.URL) []byte {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil
	}
	client := http.Client{Transport: publicOnly(strings.ToLower(address.Hostname()))}
	response, err := client.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxPage))
	return body
}

func sampleWheel(ctx context.Context, index *url.URL) []string {
	if strings.Trim(index.Path, "/") == "" {
		index = index.JoinPath("simple")
	}
	listing := index.JoinPath("pip/")
	link := regexp.MustCompile(`href="([^"]+\.(?:whl|tar\.gz))`).FindSubmatch(page(ctx, listing))
	if link == nil {
		return nil
	}
	file, err := listing.Parse(string(link[1]))
	if err != nil {
		return nil
	}
	return []string{file.String()}
}

func sampleTarball(ctx context.Context, index *url.URL) []string {
	var release struct{ Dist struct{ Tarball string } }
	if json.Unmarshal(page(ctx, index.JoinPath("semver/latest")), &release) != nil || release.Dist.Tarball == "" {
		return nil
	}
	return []string{release.Dist.Tarball}
}

func sampleCrate(ctx context.Context, index *url.URL) []string {
	var config struct{ DL string }
	if json.Unmarshal(page(ctx, index.JoinPath("config.json")), &config) != nil || config.DL == "" {
		return nil
	}
	if !strings.Contains(config.DL, "{") {
		config.DL += "/{crate}/{version}/download"
	}
	markers := strings.NewReplacer("{crate}", "libc", "{version}", "0.2.100", "{prefix}", "li/bc", "{lowerprefix}", "li/bc")
	return []string{markers.Replace(config.DL)}
}

// sampleModule picks a large module, since a proxy hands only those to another host.
func sampleModule(_ context.Context, index *url.URL) []string {
	return []string{index.JoinPath("golang.org/toolchain/@v/v0.0.1-go1.21.0.linux-amd64.zip").String()}
}

// samplePlugin picks a file that Gradle's portal holds itself, and one that it passes on.
func samplePlugin(_ context.Context, index *url.URL) []string {
	return []string{
		index.JoinPath("com/gradle/publish/plugin-publish-plugin/1.2.1/plugin-publish-plugin-1.2.1.jar").String(),
		index.JoinPath("junit/junit/4.13.2/junit-4.13.2.pom").String(),
	}
}
