package alibaba

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/ptr"
)

const maxCheckPath = 80

// wantCheck returns a port's health check. A check of the target port uses memberPort, so that the
// old and the new target port are both checked while they run side by side.
func (b *builder) wantCheck(port v1.Port) healthCheck {
	declared := cmp.Or(b.Spec.HealthCheck, &v1.HealthCheck{})
	check := healthCheck{
		protocol: tcp, port: memberPort, interval: defaultTCPInterval, timeout: defaultTCPTimeout,
		healthy: cmp.Or(declared.HealthyThreshold, defaultThreshold), unhealthy: cmp.Or(declared.UnhealthyThreshold, defaultThreshold),
	}
	if port.Protocol == v1.UDP {
		check.interval = defaultUDPInterval
		check.timeout = defaultUDPTimeout
	}
	check.interval = cmp.Or(seconds(declared.Interval.Duration), check.interval)
	check.timeout = cmp.Or(seconds(declared.Timeout.Duration), check.timeout)
	if b.getsUDPCheck(port) {
		check.protocol = udp
		return check
	}
	if declared.Port != 0 && declared.Port != port.TargetPort {
		check.port = declared.Port
	}
	if declared.Protocol == v1.HTTP {
		check.protocol = httpCheck
		check.uri = checkURI(declared.Path)
		check.codes = successCodes
		check.method = methodGet
	}
	return check
}

// getsUDPCheck reports whether a port's listener only checks that its target port is not refused.
func (b *builder) getsUDPCheck(port v1.Port) bool {
	return port.Protocol == v1.UDP && (!b.declaresCheckFor(port) || b.whyOnlyUDPCheck(port) != "")
}

// declaresCheckFor reports whether the declared check suits a UDP port. It has to ask a port on which the VMs are known to take TCP.
func (b *builder) declaresCheckFor(port v1.Port) bool {
	declared := ptr.Value(b.Spec.HealthCheck)
	isTarget := func(other v1.Port) bool { return other.Protocol == v1.TCP && other.TargetPort == declared.Port }
	maybeUDP := declared.Port == port.TargetPort || b.Spec.CheckPortMayBeUDP
	return declared.Port != 0 && (declared.Protocol != v1.TCP || !maybeUDP || slices.ContainsFunc(b.Spec.Ports, isTarget))
}

// whyOnlyUDPCheck says why a UDP port's listener cannot be given the declared check, or returns "".
func (b *builder) whyOnlyUDPCheck(port v1.Port) string {
	switch live := b.liveListenerOn(port); {
	case live != nil && live.check.protocol != udp && live.check.protocol != "":
		return ""
	case b.Record.Manager == model.Terraform:
		return "Terraform cannot give a UDP listener another kind of check"
	case live != nil && live.tags[tagUDPCheckOnly] != "":
		return "the cloud has not taken another kind of check (remove the listener's tag " + tagUDPCheckOnly + " to try again)"
	}
	return ""
}

// checkURI writes a path in the characters that the cloud takes. It refuses a lone slash, and keeps the old path if none is sent.
func checkURI(declared string) string {
	if declared == "/" {
		return "/?"
	}
	path, _, _ := strings.Cut(declared, "?")
	return strings.ReplaceAll(strings.ReplaceAll(path, "=", "%3D")+declared[len(path):], "_", "%5F")
}

// keepCheck fits a wanted check to the live listener that is to make it.
func (b *builder) keepCheck(l, live *listener) {
	// A check port that was once set cannot be unset.
	if l.check.port == memberPort && live.hasCheckPort {
		l.check.port = l.targetPort
	}
	if l.check.protocol != httpCheck {
		return
	}
	if live.check.uri == b.Spec.HealthCheck.Path {
		l.check.uri = live.check.uri
	}
	if live.tags[tagHeadOnly] != "" || b.Record.Manager == model.Terraform {
		l.check.method = cmp.Or(live.check.method, methodHead)
	}
}

// vetCheck refuses a check that a wanted listener cannot make, and warns of one that differs from the declared.
func (b *builder) vetCheck(l *listener, port v1.Port) error {
	live := ptr.Value(b.liveListenerOn(port))
	if why := b.whyOnlyUDPCheck(port); port.Protocol == v1.UDP && b.declaresCheckFor(port) && why != "" {
		if b.Spec.CheckFindsPods {
			return fmt.Errorf("UDP port %d cannot have the policy Local, since nodes without pods would get its traffic: %s", port.Port, why)
		}
		b.warnings.Addf("UDP port %d checks only that its target port is not refused, since %s", port.Port, why)
	}
	keepsKind := l.replaces == nil && l.check.protocol == live.check.protocol && l.check.uri == live.check.uri
	if l.protocol == udp && b.Record.Manager == model.Terraform && !keepsKind && cmp.Or(live.check.protocol, udp) != udp {
		return fmt.Errorf("UDP port %d has the check %q, which Terraform cannot change or make again", port.Port, live.check)
	}
	if l.check.protocol != httpCheck {
		return nil
	}
	if l.check.method == methodHead && live.tags[tagHeadOnly] != "" {
		b.warnings.Addf("the cloud makes its HTTP checks with the method HEAD, so the backends have to answer that")
	}
	return b.vetCheckPath(l.check.uri)
}

func (b *builder) vetCheckPath(uri string) error {
	switch path := b.Spec.HealthCheck.Path; {
	case uri == path && slices.ContainsFunc(b.placement.listeners, func(l *listener) bool { return l.check.uri == uri }), path == "/":
	case strings.Contains(uri, "="):
		return model.FieldErrorf("spec.healthCheck.path", "Alibaba Cloud takes no = in a query, as in %q", path)
	case len(uri) > maxCheckPath:
		return model.FieldErrorf("spec.healthCheck.path", "Alibaba Cloud takes %d characters, and it has to be sent as %q", maxCheckPath, uri)
	case uri != path:
		b.warnings.Addf("Alibaba Cloud takes no _ or = in a check's path, so the backends are asked for %s", uri)
	}
	return nil
}
