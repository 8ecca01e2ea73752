//go:build long

package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ballast/ballast/internal/sandbox/aws"
	"github.com/ballast/ballast/internal/testing/kube"
)

// awsCLI runs the AWS CLI with a line's words, and returns its output as text.
func (s *terminal) awsCLI(format string, args ...any) string {
	s.Helper()
	words := strings.Fields(fmt.Sprintf(format, args...) + " --output text --no-cli-pager")
	return strings.TrimSpace(s.succeeds(kube.Tool(s, "awscli/bin/aws"), words...))
}

func (s *terminal) expectAnswer(network, address, want string) {
	s.Helper()
	if answer, err := s.ask(network, s.locate(network, address)); answer != want {
		s.Errorf("%s %s answers %q, %v; want %q", network, address, answer, err, want)
	}
}

// TestAWSCLI builds a Network Load Balancer as AWS's guides do, and takes it down again.
func TestAWSCLI(t *testing.T) {
	s := newCloud(t, "aws", 0).newTerminal()
	if account := s.awsCLI("sts get-caller-identity --query Account"); account != aws.Account {
		t.Errorf("the account is %q", account)
	}
	vpc := s.awsCLI("ec2 describe-vpcs --query Vpcs[].VpcId")
	subnets := s.awsCLI("ec2 describe-subnets --filters Name=vpc-id,Values=%s --query Subnets[].SubnetId", vpc)
	instance, nodes, _ := strings.Cut(s.awsCLI("ec2 describe-instances --filters Name=tag:Name,Values=vm-2"+
		" --query Reservations[].Instances[].[InstanceId,SecurityGroups[0].GroupId]"), "\t")

	guard := s.awsCLI("ec2 create-security-group --vpc-id %s --group-name web --description web --query GroupId", vpc)
	s.awsCLI("ec2 authorize-security-group-ingress --group-id %s --protocol tcp --port 8080 --cidr 0.0.0.0/0", guard)
	fromGuard := fmt.Sprintf("--group-id %s --protocol tcp --port 9000 --source-group %s", nodes, guard)
	s.awsCLI("ec2 authorize-security-group-ingress %s", fromGuard)
	lb := s.awsCLI("elbv2 create-load-balancer --name web --type network --security-groups %s --subnets %s"+
		" --query LoadBalancers[].LoadBalancerArn", guard, subnets)
	group := s.awsCLI("elbv2 create-target-group --name web --protocol TCP --port 9000 --vpc-id %s"+
		" --query TargetGroups[].TargetGroupArn", vpc)
	s.awsCLI("elbv2 register-targets --target-group-arn %s --targets Id=%s", group, instance)
	s.awsCLI("elbv2 create-listener --load-balancer-arn %s --protocol TCP --port 8080"+
		" --default-actions Type=forward,TargetGroupArn=%s", lb, group)
	s.awsCLI("elbv2 wait load-balancer-available --names web")
	s.awsCLI("elbv2 wait target-in-service --target-group-arn %s", group)
	address := s.awsCLI("ec2 describe-network-interfaces --filters Name=description,Values=ELB?net/web/*" +
		" Name=availability-zone,Values=us-east-1b --query NetworkInterfaces[].Association.PublicIp")
	s.expectAnswer("tcp", address+":8080", "vm-2 9000")

	program := kube.Tool(t, "awscli/bin/aws")
	s.fails("(ResourceInUse)", program, "elbv2", "delete-target-group", "--target-group-arn", group)
	s.fails("(DependencyViolation)", program, "ec2", "delete-security-group", "--group-id", guard)
	s.awsCLI("elbv2 delete-load-balancer --load-balancer-arn %s", lb)
	s.awsCLI("elbv2 wait load-balancers-deleted --load-balancer-arns %s", lb)
	s.awsCLI("elbv2 delete-target-group --target-group-arn %s", group)
	s.awsCLI("ec2 revoke-security-group-ingress %s", fromGuard)
	s.awsCLI("ec2 delete-security-group --group-id %s", guard)
	s.expectNothingLeft()
}

const handWrittenNLB = `
data "aws_subnet" "a" { availability_zone = "us-east-1a" }
data "aws_security_group" "nodes" { name = "nodes" }
data "aws_instances" "first" { instance_tags = { Name = "vm-1" } }

resource "aws_eip" "web" { tags = { Name = "web" } }
resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = data.aws_subnet.a.vpc_id
}
resource "aws_vpc_security_group_ingress_rule" "clients" {
  for_each          = toset(["tcp", "udp"])
  security_group_id = aws_security_group.web.id
  cidr_ipv4         = "127.0.0.0/16"
  ip_protocol       = each.key
  from_port         = 8080
  to_port           = 8080
  tags              = { team = "red" }
}
resource "aws_vpc_security_group_egress_rule" "targets" {
  security_group_id = aws_security_group.web.id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "-1"
}
resource "aws_vpc_security_group_ingress_rule" "nodes" {
  security_group_id            = data.aws_security_group.nodes.id
  referenced_security_group_id = aws_security_group.web.id
  ip_protocol                  = "-1"
}
resource "aws_lb" "web" {
  name               = "web"
  load_balancer_type = "network"
  security_groups    = [aws_security_group.web.id]
  tags               = { team = "red" }
  subnet_mapping {
    subnet_id     = data.aws_subnet.a.id
    allocation_id = aws_eip.web.id
  }
}
resource "aws_lb_target_group" "web" {
  name     = "web"
  protocol = "TCP_UDP"
  port     = 80
  vpc_id   = data.aws_subnet.a.vpc_id
  health_check {
    protocol = "HTTP"
    path     = "/healthz"
  }
}
resource "aws_lb_target_group_attachment" "first" {
  target_group_arn = aws_lb_target_group.web.arn
  target_id        = one(data.aws_instances.first.ids)
  port             = 9000
}
resource "aws_lb_listener" "web" {
  load_balancer_arn = aws_lb.web.arn
  protocol          = "TCP_UDP"
  port              = 8080
  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.web.arn
  }
}
output "address" { value = aws_eip.web.public_ip }
`

// TestAWSSandboxServesOpenTofu applies, edits and destroys a module that a person might write.
func TestAWSSandboxServesOpenTofu(t *testing.T) {
	t.Parallel() // the provider spends minutes in fixed pauses
	m := newModule(t, "aws")
	edited := strings.NewReplacer("red", "blue", "8080", "8081", "9000", "9001", "/healthz", "/ready").Replace(handWrittenNLB)
	for _, step := range []struct{ module, port, answer string }{
		{handWrittenNLB, ":8080", "vm-1 9000"}, {edited, ":8081", "vm-1 9001"},
	} {
		m.write("main.tf", step.module)
		m.tofu("apply", "-auto-approve")
		m.tofu("plan", "-detailed-exitcode")
		address := m.tofu("output", "-raw", "address") + step.port
		m.expectAnswer("tcp", address, step.answer)
		m.expectAnswer("udp", address, step.answer)
	}
	m.tofu("destroy", "-auto-approve")
	m.expectNothingLeft()
}
