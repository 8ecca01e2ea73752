// Package transport sets up the connections to the clouds.
package transport

import (
	"net/http"
	"time"

	"github.com/ballast/ballast/internal/engine"
)

// New keeps a connection for each write that can be in flight. Like the SDKs' own
// transports it pings, since retries would otherwise reuse one that has died silently.
func New() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	transport := standard.Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = engine.DefaultConcurrency, engine.DefaultConcurrency
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 5 * time.Second}
	return transport
}
