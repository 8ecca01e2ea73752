package gce

import (
	"cmp"
	"context"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/ptr"
)

// healthCheck is a backend service's, or the legacy HTTP kind, which is all that a target pool takes.
type healthCheck struct {
	object
	checkSettings
}

// checkSettings has its times in seconds.
type checkSettings struct {
	protocol           string
	port               int64
	path, host         string
	interval, timeout  int64
	healthy, unhealthy int64
}

func (p *Provider) liveLegacyCheck(item *compute.HttpHealthCheck) *healthCheck {
	return &healthCheck{
		object: p.liveObject(kindLegacyCheck, item.Name, item.Description, item.SelfLink, item.CreationTimestamp),
		checkSettings: checkSettings{
			protocol: "HTTP", port: item.Port, path: cmp.Or(item.RequestPath, "/"), host: item.Host,
			interval: item.CheckIntervalSec, timeout: item.TimeoutSec, healthy: item.HealthyThreshold, unhealthy: item.UnhealthyThreshold,
		},
	}
}

func (p *Provider) liveCheck(item *compute.HealthCheck) *healthCheck {
	h := &healthCheck{
		object: p.liveObject(kindCheck, item.Name, item.Description, item.SelfLink, item.CreationTimestamp),
		checkSettings: checkSettings{
			protocol: item.Type, port: ptr.Value(item.TcpHealthCheck).Port,
			interval: item.CheckIntervalSec, timeout: item.TimeoutSec, healthy: item.HealthyThreshold, unhealthy: item.UnhealthyThreshold,
		},
	}
	if request := cmp.Or(item.HttpHealthCheck, (*compute.HTTPHealthCheck)(item.HttpsHealthCheck)); request != nil {
		h.port, h.path, h.host = request.Port, cmp.Or(request.RequestPath, "/"), request.Host
	}
	return h
}

// Create implements engine.Body.
func (h *healthCheck) Create() []engine.Edit {
	return []engine.Edit{{Changes: h.changesFrom(checkSettings{}), Do: plain(func(ctx context.Context) error {
		switch project := h.p.cloud.Project; {
		case h.kind == kindLegacyCheck:
			check := h.legacyWire()
			check.Name, check.Description = h.name, h.mark.String()
			return write(ctx, h.p, h.p.api.HttpHealthChecks.Insert(project, check))
		case h.global:
			return write(ctx, h.p, h.p.api.HealthChecks.Insert(project, h.wire(h.mark.String())))
		default:
			return write(ctx, h.p, h.p.api.RegionHealthChecks.Insert(project, h.p.cloud.Region, h.wire(h.mark.String())))
		}
	})}}
}

// Update implements engine.Body. It replaces a backend service's check whole, since
// a patch would leave the old protocol's settings beside the new one's.
func (h *healthCheck) Update(body engine.Body) []engine.Edit {
	live := body.(*healthCheck)
	c := h.changesFrom(live.checkSettings)
	if len(c) == 0 {
		return nil
	}
	return []engine.Edit{{Changes: c, Do: plain(func(ctx context.Context) error {
		switch project := h.p.cloud.Project; {
		case h.kind == kindLegacyCheck:
			return write(ctx, h.p, h.p.api.HttpHealthChecks.Patch(project, h.name, h.legacyWire()))
		case h.global:
			return write(ctx, h.p, h.p.api.HealthChecks.Update(project, h.name, h.wire(live.description)))
		default:
			return write(ctx, h.p, h.p.api.RegionHealthChecks.Update(project, h.p.cloud.Region, h.name, h.wire(live.description)))
		}
	})}}
}

// Delete implements engine.Body.
func (h *healthCheck) Delete() engine.Edit {
	return engine.Edit{Do: plain(func(ctx context.Context) error {
		switch project := h.p.cloud.Project; {
		case h.kind == kindLegacyCheck:
			return write(ctx, h.p, h.p.api.HttpHealthChecks.Delete(project, h.name))
		case h.global:
			return write(ctx, h.p, h.p.api.HealthChecks.Delete(project, h.name))
		default:
			return write(ctx, h.p, h.p.api.RegionHealthChecks.Delete(project, h.p.cloud.Region, h.name))
		}
	})}
}

func (s checkSettings) legacyWire() *compute.HttpHealthCheck {
	return &compute.HttpHealthCheck{
		Port: s.port, RequestPath: s.path, Host: s.host, CheckIntervalSec: s.interval, TimeoutSec: s.timeout,
		HealthyThreshold: s.healthy, UnhealthyThreshold: s.unhealthy,
		ForceSendFields: []string{"Host"},
	}
}

func (h *healthCheck) wire(description string) *compute.HealthCheck {
	item := &compute.HealthCheck{
		Name: h.name, Description: description, Type: h.protocol,
		CheckIntervalSec: h.interval, TimeoutSec: h.timeout, HealthyThreshold: h.healthy, UnhealthyThreshold: h.unhealthy,
	}
	switch h.protocol {
	case "HTTP":
		item.HttpHealthCheck = &compute.HTTPHealthCheck{Port: h.port, RequestPath: h.path}
	case "HTTPS":
		item.HttpsHealthCheck = &compute.HTTPSHealthCheck{Port: h.port, RequestPath: h.path}
	default:
		item.TcpHealthCheck = &compute.TCPHealthCheck{Port: h.port}
	}
	return item
}

func (s checkSettings) changesFrom(old checkSettings) engine.Changes {
	var c engine.Changes
	c.Add("protocol", old.protocol, s.protocol)
	c.Add("port", engine.WithUnit(old.port, ""), engine.WithUnit(s.port, ""))
	c.Add("path", old.path, s.path)
	c.Add("host", old.host, s.host)
	c.Add("interval", engine.WithUnit(old.interval, "s"), engine.WithUnit(s.interval, "s"))
	c.Add("timeout", engine.WithUnit(old.timeout, "s"), engine.WithUnit(s.timeout, "s"))
	c.Add("healthyThreshold", engine.WithUnit(old.healthy, ""), engine.WithUnit(s.healthy, ""))
	c.Add("unhealthyThreshold", engine.WithUnit(old.unhealthy, ""), engine.WithUnit(s.unhealthy, ""))
	return c
}
