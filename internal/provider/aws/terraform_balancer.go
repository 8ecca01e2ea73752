package aws

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/backends"
	tf "github.com/ballast/ballast/internal/terraform"
)

func (lb *balancer) translate(t *translator) ([]tf.Resource, error) {
	live, _ := t.live[lb.key].(*balancer)
	live = cmp.Or(live, &balancer{})
	if leaving := lb.leaving(live.zones); len(leaving) > 0 {
		return nil, fmt.Errorf("%s loses or changes its subnet or address in %s, which Terraform cannot do in place; "+
			`remove that zone with "aws elbv2 set-subnets" first, or declare the load balancer under a new name`, lb.key, leaving[0].name)
	}
	arguments := tf.Arguments{
		"name": tf.Text(lb.key.Name), "load_balancer_type": tf.Text("network"), "internal": tf.Bool(lb.internal),
		"security_groups": t.securityGroupsOf(lb, live), "subnet_mapping": tf.Blocks(lists.Map(lb.zones, t.subnetMapping)...),
		"enable_deletion_protection":       tf.Bool(lb.attributes.isOn(deletionProtection)),
		"enable_cross_zone_load_balancing": tf.Bool(lb.attributes.isOn(crossZone)),
	}
	keepSettings(arguments, live.attributes)
	return []tf.Resource{t.declare(&lb.part, arguments)}, nil
}

// keepSettings states the live attributes that Ballast leaves alone, and that Terraform would reset.
func keepSettings(arguments tf.Arguments, live attributes) {
	policy, bucket := live["dns_record.client_routing_policy"], live["access_logs.s3.bucket"]
	arguments["dns_record_client_routing_policy"] = tf.Text(policy).If(policy != "any_availability_zone")
	arguments["enable_zonal_shift"] = tf.Bool(true).If(live.isOn("zonal_shift.config.enabled"))
	arguments["access_logs"] = tf.Blocks(tf.Arguments{
		"enabled": tf.Bool(live.isOn("access_logs.s3.enabled")), "bucket": tf.Text(bucket), "prefix": tf.Text(live["access_logs.s3.prefix"]),
	}).If(bucket != "")
}

// securityGroupsOf lists our groups by name, and then the others that the live NLB has.
func (t *translator) securityGroupsOf(lb, live *balancer) tf.Value {
	var groups []tf.Value
	others := live.securityGroupIDs
	for _, g := range sortedByKey(slices.Clone(lb.securityGroups)) {
		if g.mark.ours || g.hasOurName() {
			groups, others = append(groups, t.reference(g.key, g.id)), lists.Without(others, []string{g.id})
		}
	}
	return tf.List(append(groups, lists.Map(others, tf.Text[string])...)...)
}

func (t *translator) subnetMapping(z zone) tf.Arguments {
	return tf.Arguments{
		"subnet_id": tf.Text(z.subnet), "private_ipv4_address": tf.Text(z.privateIP),
		"allocation_id": t.reference(cmp.Or(z.pending, t.keys[z.allocation]), z.allocation),
	}
}

func (a *elasticIP) translate(t *translator) ([]tf.Resource, error) {
	if a.handedOver {
		return nil, model.AddressErrorf("names %s, which Ballast or Terraform allocated, and which Terraform would release once it is your own; "+
			"take it out and keep aws.elasticIPs", a.ip)
	}
	declared, all := t.declare(&a.part, tf.Arguments{"domain": tf.Text("vpc")}), t.tagsOf(&a.part)
	if !t.imports {
		all[tagZone] = a.zone
	}
	declared.Arguments["tags"] = tf.Map(all)
	return []tf.Resource{declared}, nil
}

func (l *listener) translate(t *translator) ([]tf.Resource, error) {
	if l.group == nil {
		return nil, fmt.Errorf("%s does not send to one target group of ours, which the export cannot describe; apply first", l.key)
	}
	declared := t.declare(&l.part, tf.Arguments{
		"load_balancer_arn": t.reference(l.balancer.key, l.balancer.id), "port": tf.Number(l.port), "protocol": tf.Text(l.protocol),
		"default_action": tf.Blocks(tf.Arguments{"type": tf.Text("forward"), "target_group_arn": t.reference(l.group.key, l.group.id)}),
	})
	// An import reads the target group a second time, as a forward block, and would plan to remove that.
	declared.IgnoreChanges = tf.List(tf.Path("default_action", 0, "forward")).If(t.imports)
	return []tf.Resource{declared}, nil
}

// translate returns the group, and a resource for each member that is not draining.
func (g *targetGroup) translate(t *translator) ([]tf.Resource, error) {
	group := t.declare(&g.part, tf.Arguments{
		"name": tf.Text(g.key.Name), "protocol": tf.Text(g.protocol), "port": tf.Number(g.port),
		"vpc_id": tf.Text(t.p.cloud.VPC), "target_type": tf.Text("instance"),
		"deregistration_delay": tf.Number(seconds(g.drainTime())), "connection_termination": tf.Bool(g.attributes.isOn(drainEndsInCut)),
		"preserve_client_ip": tf.Bool(g.attributes.isOn(preserveClientIP)).If(g.protocol == tcp),
		"proxy_protocol_v2":  tf.Bool(g.attributes.isOn(proxyProtocol)),
		"stickiness":         tf.Blocks(tf.Arguments{"type": tf.Text("source_ip"), "enabled": tf.Bool(g.attributes.isOn(stickiness))}),
		"health_check":       tf.Blocks(g.check.arguments()),
	})
	return append([]tf.Resource{group}, lists.Map(backends.Staying(g.members), func(m backends.Member) tf.Resource {
		member := t.resource(
			tf.At("aws_lb_target_group_attachment", fmt.Sprintf("%s_%s_%d", g.key.Name, m.ID, m.Port)), fmt.Sprintf("%s,%s,%d", g.id, m.ID, m.Port),
			tf.Arguments{"target_group_arn": group.Attribute("arn"), "target_id": tf.Text(m.ID), "port": tf.Number(m.Port)},
		)
		member.CreateBeforeDestroy = true
		return member
	})...), nil
}

func (h healthCheck) arguments() tf.Arguments {
	arguments := tf.Arguments{
		"protocol": tf.Text(h.protocol), "port": tf.Text(h.portText()), "path": tf.Text(h.path),
		"interval": tf.Number(h.interval), "timeout": tf.Number(h.timeout),
		"healthy_threshold": tf.Number(h.healthy), "unhealthy_threshold": tf.Number(h.unhealthy),
	}
	if h.protocol == tcp {
		// Terraform would otherwise keep those of an earlier HTTP check, and then refuse them.
		arguments["path"], arguments["matcher"] = tf.EmptyText(), tf.EmptyText()
	}
	return arguments
}
