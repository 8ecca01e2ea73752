package service

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/testing/golden"
)

// section is a part of the reference. Its rows have to explain exactly the annotations that have a handler.
type section struct {
	title, intro string
	handlers     handlerTable
	// prefix is left out of the names, and alias is an older one.
	prefix, alias string
	// rows holds pairs of names, separated by spaces, and their effect.
	rows []string
	// rest has the rows for the names that are told by a pattern.
	rest string
}

func TestTheReferenceIsCurrent(t *testing.T) {
	page := golden.Notice("internal/service") + "# Annotation reference\n\n" +
		"Ballast reads these annotations on Services. It refuses a misspelt name, and any unknown `ballast.dev/` annotation. " +
		"The fields that the tables name are those of [a `LoadBalancer`](manifest.md#loadbalancer).\n"
	own, common := commonHandlers(), commonHandlers()
	maps.DeleteFunc(own, func(key string, _ func(annotation)) bool { return !strings.HasPrefix(key, ownPrefix) })
	maps.DeleteFunc(common, func(key string, _ func(annotation)) bool { return own[key] != nil })
	maps.Copy(own, specHandlers())
	maps.Copy(common, otherCloudHandlers())
	for _, s := range []section{ownSection(own), commonSection(common), gceSection(), azureSection(), alibabaSection(), awsSection()} {
		page += s.render(t)
	}
	golden.Generated(t, "../../docs/reference/annotations.md", page+unreadSection())
}

func unreadSection() string {
	return "\n## Other annotations, and labels\n\n" +
		"These rules hold on every cloud. All but the last two hold for labels too, and on a `LoadBalancer`.\n\n" +
		"| It | Example | Outcome |\n|---|---|---|\n" +
		"| Is empty, `false` or `off` | `example.com/lb-internal: \"false\"` | Ignored |\n" +
		"| Nearly has a key that Ballast reads, lacks its prefix, or has it under `labels` | `ballast.io/exposure` | " +
		"Refused, unless it asks to be internal and the load balancer is |\n" +
		"| Concerns a load balancer, and speaks of who may connect | `example.com/lb-allowlist`, `" + betaPrefix + "port_80_no_lb_rule` | " +
		"Refused. Use source ranges or stopped ports, and remove it |\n" +
		"| Concerns a load balancer, and speaks of being internal or private | `metallb.io/address-pool: private` | " +
		"Refused unless the load balancer is internal |\n" +
		"| Asks for TLS termination or the PROXY header | `" + awsPrefix + "ssl-cert` | " +
		"A warning says what the backends will not get. On GCE, `ballast.dev/gce.proxyProtocol` sends the header. " +
		"[AWS](#aws) has its own rules |\n" +
		"| Chooses an address for MetalLB, kube-vip or Cilium | `metallb.io/loadBalancerIPs`, `metallb.io/allow-shared-ip` | " +
		"A warning points to `ballast.dev/address` or `ballast.dev/sharedAddress` |\n\n" +
		"A key concerns a load balancer if it has a word such as `load-balancer`, `lb` or `elb`, " +
		"or a prefix of the clouds' controllers, such as `" + betaPrefix + "`. " +
		"Its value counts too, unless the key shows it to be a name, a path or tags. " +
		"An everyday word with no prefix is a near miss only with a value that Ballast would act on: " +
		"`release: \"true\"` is one, and `release: shop` is not.\n\n" +
		"Everything else is ignored. That includes external-dns's annotations, and those that controllers write as status, " +
		"such as `" + servicePrefix + "firewall-rule`.\n"
}

func (s section) render(t *testing.T) string {
	var explained []string
	text := fmt.Sprintf("\n## %s\n\n%s\n\n| Annotation | Effect |\n|---|---|\n", s.title, s.intro)
	for row := range slices.Chunk(s.rows, 2) {
		names := strings.Fields(row[0])
		for _, name := range names {
			if explained = append(explained, s.prefix+name); s.alias != "" {
				explained = append(explained, s.alias+name)
			}
		}
		text += fmt.Sprintf("| `%s` | %s |\n", strings.Join(names, "`, `"), row[1])
	}
	handled := slices.Collect(maps.Keys(s.handlers))
	if missing, stale := lists.Without(handled, explained), lists.Without(explained, handled); len(missing)+len(stale) > 0 {
		t.Errorf("%s: the reference lacks %q, and nothing reads %q", s.title, missing, stale)
	}
	return text + s.rest
}

func ownSection(handlers handlerTable) section {
	fields := func(block string) string {
		inBlock := func(path string) bool { return strings.HasPrefix(path, block+".") }
		return strings.Join(lists.Filter(slices.Sorted(maps.Keys(specFields())), inBlock), " ")
	}
	return section{
		title: "Ballast", prefix: ownPrefix, handlers: handlers,
		intro: "These follow `ballast.dev/`. A `LoadBalancer` takes the first six too. They override a cloud's own annotations, " +
			"except that a load balancer is internal, or protected, if any says so. Durations need a unit, and lists are comma-separated.",
		rows: []string{
			"protect", "`\"true\"` [refuses disruptive changes, and holds deletion](lifecycles.md#protection)",
			"lifecycle", "[As the field](lifecycles.md). `Ignore` is the emergency brake: it stops work in progress, and holds deletion",
			"release", "`\"true\"` [stops managing the load balancer](lifecycles.md#release), and leaves it serving",
			"adopt", "`\"true\"` [takes the load balancer over](../guides/migration.md) from an upstream controller or another manager",
			"approve", "The token by which you consent to a change that a controller holds. The held object's message gives it",
			"movedFrom", "`NAME`, `Service/NAME` or `LoadBalancer/NAME`. It [takes over that load balancer](addresses.md#renaming)",
			"exposure address retainAddress sharedAddress", "As the fields",
			"minHealthy healthTimeout drain exclude", "As the fields of `backends`",
			"nodeSelector", "A label selector, such as `pool=edge`, that [narrows the Nodes](backends.md#choosing-nodes)",
			"tags", "As the field, in `key=value` pairs such as `team=payments,env=prod`. A value cannot have a comma. " +
				"They are added to those of a cloud's own annotation, and win where both have a key",
			"stoppedPorts", "Port numbers to keep closed",
			fields("healthCheck"), "As the fields",
			fields("gce"), "As the fields",
			fields("azure"), "As the fields",
			fields("alibaba"), "As the fields",
			fields("aws"), "As the fields",
		},
	}
}

func commonSection(handlers handlerTable) section {
	return section{
		title: "On every cloud", handlers: handlers,
		intro: "An annotation that bears on who can connect is honoured or refused, whichever cloud it was written for.",
		rows: []string{
			betaPrefix + "load-balancer-source-ranges " + azurePrefix + "allowed-ip-ranges",
			"Comma-separated source ranges. The Service's field overrides them",
			gkePrefix + "load-balancer-type cloud.google.com/load-balancer-type", "`Internal` makes it internal",
			azureLBPrefix + "internal " + betaPrefix + "aws-load-balancer-internal", "`\"true\"` makes it internal",
			betaPrefix + "aws-load-balancer-scheme", "`internal` makes it internal",
			alibabaPrefix + "address-type " + oldAlibabaPrefix + "address-type", "`intranet` makes it internal",
			awsPrefix + "type", "`external` or `nlb-ip` makes it internal, as on AWS, " +
				"unless one of the two AWS annotations above or `ballast.dev/exposure` is set",
			betaPrefix + "do-loadbalancer-network", "`INTERNAL` makes it internal",
			servicePrefix + "ibm-load-balancer-cloud-provider-ip-type", "`private` makes it internal",
			"kubernetes.io/elb.autocreate", "Makes it internal unless its `type` is `public`",
			strings.Join(internalSwitches(), " "), "Makes it internal unless empty, `false` or `off`",
			strings.Join(accessLists(), " "), "Refused unless empty, `false` or `off`",
			azurePrefix + "allowed-service-tags " + alibabaPrefix + "acl-status " + oldAlibabaPrefix + "acl-status",
			"Refused unless `false` or `off`",
			alibabaPrefix + "delete-protection " + oldAlibabaPrefix + "delete-protection", "`on` is as `protect`, on a `LoadBalancer` too",
		},
	}
}

func gceSection() section {
	return section{
		title: "Google Compute Engine", handlers: gceHandlers(), intro: "These are read on GCE only.",
		rows: []string{
			"cloud.google.com/network-tier", "As `gce.networkTier`",
			"cloud.google.com/l4-rbs", "`enabled` is as `gce.type: BackendService`",
			gkePrefix + "load-balancer-ip-addresses", "An address name for each family, IPv4 first. It overrides `loadBalancerIP`",
			gkePrefix + "internal-load-balancer-allow-global-access",
			"As `gce.globalAccess`. `\"true\"` is refused on a public load balancer",
			gkePrefix + "internal-load-balancer-subnet " + gkePrefix + "load-balancer-subnet",
			"As `gce.subnetwork`. The first is refused on a public load balancer",
			gkePrefix + "ip-collection-v6 " + gkePrefix + "custom-forwarding-rule", "Refused",
			gkePrefix + "weighted-load-balancing " + gkePrefix + "l4-strong-session-affinity " + gkePrefix + "l4lb-config " +
				"cloud.google.com/load-balancer-backend-share alpha.cloud.google.com/load-balancer-backend-share", "A warning",
		},
	}
}

func azureSection() section {
	const probe = "azure-load-balancer-health-probe-"
	return section{
		title: "Azure", prefix: betaPrefix, handlers: azureHandlers(), intro: "These follow `" + betaPrefix + "`, and are read on Azure only.",
		rows: []string{
			"azure-load-balancer-internal-subnet", "As `azure.subnet`. Refused on a public load balancer",
			"azure-load-balancer-ipv4 azure-pip-name", "As `address`",
			"azure-load-balancer-ipv6 azure-pip-name-ipv6", "As the IPv6 part of `address`",
			"azure-load-balancer-resource-group", "The resource group of `azure-pip-name` and `azure-pip-name-ipv6`",
			"azure-pip-tags", "As `ballast.dev/tags`",
			"azure-dns-label-name", "As `azure.dnsLabel`",
			"azure-load-balancer-tcp-idle-timeout", "As `azure.idleTimeout`, in minutes",
			"azure-disable-load-balancer-floating-ip", "`\"true\"` sends to the node ports",
			probe + "interval " + probe + "num-of-probe", "The probe's interval and threshold",
			probe + "protocol " + probe + "request-path", "With the policy `Cluster`, probes the first TCP node port in place of kube-proxy. " +
				"Without a protocol, that is the port's `appProtocol` if HTTP or HTTPS, else TCP",
			"azure-deny-all-except-load-balancer-source-ranges", "None needed: source ranges always do this",
			"azure-additional-public-ips azure-pip-prefix-id", "Refused",
			"azure-pls-create azure-disable-load-balancer-nsg-rule azure-load-balancer-enable-high-availability-ports", "Refused if `\"true\"`",
		},
		rest: "| `port_N_health-probe_` with `protocol`, `request-path`, `interval`, `num-of-probe` or `port` | " +
			"As those for the probe, if N is the first TCP port. " +
			"A load balancer has one probe, so other ports get a warning |\n| `port_N_no_lb_rule` | Refused if `\"true\"` |\n" +
			"| Any other `azure-` or `port_N_` | A warning, unless [it is refused](#other-annotations-and-labels) |\n",
	}
}

func alibabaSection() section {
	return section{
		title: "Alibaba Cloud", prefix: alibabaPrefix, alias: oldAlibabaPrefix, handlers: alibabaHandlers(),
		intro: "These follow `" + alibabaPrefix + "`, or the older `alicloud-loadbalancer-`, and are read on Alibaba Cloud only.",
		rows: []string{
			"id ip", "As `address`",
			"vswitch-id scheduler established-timeout", "As `alibaba.vswitch`, `scheduler` and `idleTimeout`",
			"persistence-timeout", "`ClientIP` affinity for that long",
			"connection-drain connection-drain-timeout", "Together, as `alibaba.connectionDrain`. `off` is `drain: 0s`",
			"health-check-interval health-check-connect-timeout healthy-threshold unhealthy-threshold", "As in `healthCheck`",
			"health-check-type health-check-uri health-check-connect-port",
			"The same, with the policy `Cluster`, which otherwise checks each node port by TCP. A path, or a UDP port's check, needs `http`",
			"preserve-lb-on-delete", "As `protect`, with a warning. `ballast.dev/release` leaves a load balancer serving without its Service",
			"acl-id acl-type", "Refused unless `acl-status` is `off`",
			"additional-resource-tags", "As `ballast.dev/tags`. A key alone has an empty value",
			"backend-label", "As `ballast.dev/nodeSelector`",
			"vgroup-port", "Refused",
			"ip-version", "`ipv4` or `ipv6`, in place of the Service's `ipFamilies`",
			"proxy-protocol protocol-port", "Refused unless `off`, and only TCP or UDP",
			"instance-charge-type charge-type force-override-listeners", "A warning unless `PayByCLCU`, `paybytraffic` and `\"false\"`",
		},
		rest: "| Any other | A warning, unless [it is refused](#other-annotations-and-labels) |\n",
	}
}

func awsSection() section {
	return section{
		title: "AWS", prefix: awsPrefix, handlers: awsHandlers(),
		intro: "These follow `" + awsPrefix + "`, and are read on AWS only.\n\n" +
			"A Service is taken to be written for the AWS Load Balancer Controller if it has that class or the `type` `external`, " +
			"or if it has no `type` and one of `" + strings.Join(awsControllerSettings(), "`, `") + "` or `listener-attributes.*`. " +
			"It is then internal unless it names a scheme. Any other Service is public unless it asks to be internal.",
		rows: []string{
			"type", "`nlb` or `external`. `nlb-ip` and Classic Load Balancers are refused",
			"subnets cross-zone-load-balancing-enabled", "As `aws.subnets` and `aws.crossZone`",
			"eip-allocations private-ipv4-addresses", "As `address`. The second is refused on a public load balancer",
			"additional-resource-tags", "As `ballast.dev/tags`. A key alone has an empty value",
			"target-node-labels", "As `ballast.dev/nodeSelector`",
			"attributes", "`load_balancing.cross_zone.enabled` is as `aws.crossZone`, and `deletion_protection.enabled` as `protect`. " +
				"Others get a warning",
			"target-group-attributes", "`preserve_client_ip.enabled`, `proxy_protocol_v2.enabled` and `load_balancing.cross_zone.enabled` " +
				"are as the `aws` fields, `stickiness.enabled` is `ClientIP` affinity, and `deregistration_delay.timeout_seconds` is `drain`. " +
				"Others get a warning",
			"proxy-protocol", "`*` is as `aws.proxyProtocol` if the Service is written for the AWS Load Balancer Controller. " +
				"With `type: nlb` it has no effect, as upstream. Otherwise it asks for a Classic Load Balancer's header, and is refused",
			"backend-protocol", "`http` and `https` are refused where they ask for a Classic Load Balancer",
			"healthcheck-interval healthcheck-timeout healthcheck-healthy-threshold healthcheck-unhealthy-threshold", "As in `healthCheck`",
			"healthcheck-protocol healthcheck-port healthcheck-path", "The same, with the policy `Cluster`, which otherwise checks each " +
				"node port by TCP. The port is a number, `traffic-port`, or the name of one of the Service's ports",
			"enable-tcp-udp-listener", "None needed: TCP and UDP on one port always share a listener",
			"nlb-target-type ip-address-type", "Refused unless `instance` and `ipv4`",
			"ssl-cert quic-enabled-ports ipv6-addresses enable-prefix-for-ipv6-source-nat source-nat-ipv6-prefixes " +
				"multi-cluster-target-group proxy-protocol-per-target-group", "Refused unless empty, `false` or `off`",
			"healthcheck-success-codes disable-nlb-sg manage-backend-security-group-rules inbound-sg-rules-on-private-link-traffic",
			"A warning unless `200-399`, `\"false\"`, `\"true\"` and `on`",
		},
		rest: "| `" + betaPrefix + "actions.` with any ending | Refused |\n" +
			"| Any other | A warning, unless [it is refused](#other-annotations-and-labels) |\n",
	}
}
