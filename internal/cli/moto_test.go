//go:build long

package cli_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ballast/ballast/internal/sandbox/aws"
	"github.com/ballast/ballast/internal/testing/kube"
)

// moto is a terminal whose AWS is moto, an imitation that others wrote. It carries no traffic, and checks no signature.
type moto struct {
	*terminal
	address, vpc string
}

func newMoto(t *testing.T) *moto {
	t.Helper()
	m := &moto{terminal: newCloud(t, "aws", 0).newTerminal()}
	log, err := os.Create(filepath.Join(m.folder, "moto.log"))
	m.must(err)
	defer log.Close()
	server := exec.CommandContext(t.Context(), kube.Tool(t, "moto/bin/moto_server"), "-H", "127.0.0.1", "-p", "0")
	server.Env, server.Stderr = m.env, log
	m.must(server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it reports that it was killed
	kube.Eventually(t, func() error {
		text := m.read(log.Name())
		if m.address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(text); m.address == "" {
			return errors.New("moto has not started: " + text)
		}
		return nil
	})
	m.env = append(m.env, "AWS_ENDPOINT_URL="+m.address)
	m.vpc = m.awsCLI("ec2 create-vpc --cidr-block 10.0.0.0/16 --query Vpc.VpcId")

	front := httptest.NewServer(m)
	t.Cleanup(front.Close)
	m.env = append(m.env, "BALLAST_SANDBOX="+front.URL)
	return m
}

// ServeHTTP lets moto stand in for the sandbox's AWS, so that --sandbox supplies the credentials. It translates the VPC's ID.
func (m *moto) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/" {
		m.Sandbox.ServeHTTP(w, r)
		return
	}
	status, reply, err := m.forward(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "text/xml")
	w.WriteHeader(status)
	_, _ = w.Write(bytes.ReplaceAll(reply, []byte(m.vpc), []byte(aws.VPC)))
}

func (m *moto) forward(r *http.Request) (status int, reply []byte, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return 0, nil, err
	}
	body = bytes.ReplaceAll(body, []byte(aws.VPC), []byte(m.vpc))
	request, err := http.NewRequestWithContext(r.Context(), r.Method, m.address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = r.Header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

// addInstances gives two zones a public subnet with an instance, and returns the instances' IDs.
func (m *moto) addInstances() (ids []string) {
	m.Helper()
	gateway := m.awsCLI("ec2 create-internet-gateway --query InternetGateway.InternetGatewayId")
	m.awsCLI("ec2 attach-internet-gateway --internet-gateway-id %s --vpc-id %s", gateway, m.vpc)
	table := m.awsCLI("ec2 describe-route-tables --filters Name=vpc-id,Values=%s --query RouteTables[].RouteTableId", m.vpc)
	m.awsCLI("ec2 create-route --route-table-id %s --destination-cidr-block 0.0.0.0/0 --gateway-id %s", table, gateway)
	nodes := m.awsCLI("ec2 create-security-group --vpc-id %s --group-name nodes --description nodes --query GroupId", m.vpc)
	for i, zone := range aws.Zones()[:2] {
		subnet := m.awsCLI("ec2 create-subnet --vpc-id %s --cidr-block 10.0.%d.0/24 --availability-zone %s --query Subnet.SubnetId",
			m.vpc, i, zone)
		ids = append(ids, m.awsCLI("ec2 run-instances --image-id ami-12c6146b --subnet-id %s --security-group-ids %s --tag-specifications"+
			" ResourceType=instance,Tags=[{Key=Name,Value=vm-%d},{Key=role,Value=web}] --query Instances[].InstanceId", subnet, nodes, i+1))
	}
	return ids
}

const webInMoto = `
apiVersion: ballast.dev/v1
kind: LoadBalancer
metadata: {name: web}
spec:
  ports: [{port: 80, targetPort: 8080}]
  sourceRanges: [198.51.100.0/24]
  backends: {instances: [vm-1]}
  healthCheck: {protocol: HTTP, port: 8080, path: /healthz}
`

// expect checks the words that the AWS CLI prints, in any order.
func (m *moto) expect(want, format string, args ...any) {
	m.Helper()
	got := strings.Fields(m.awsCLI(format, args...))
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(want))) {
		m.Errorf("aws %s prints %q, want %s", fmt.Sprintf(format, args...), got, want)
	}
}

// TestAWSProviderAgainstMoto applies, edits and destroys. moto has no interfaces, so the load balancer has no address there.
func TestAWSProviderAgainstMoto(t *testing.T) {
	t.Parallel()
	m := newMoto(t)
	ids := m.addInstances()
	const listGroups = "ec2 describe-security-groups --query SecurityGroups[].GroupId"
	groups := m.awsCLI(listGroups)

	edited := strings.NewReplacer("8080}]", "8080}, {port: 53, protocol: UDP}]", "198.51.100", "203.0.113", "vm-1", "vm-2").Replace(webInMoto)
	for _, step := range []struct{ manifest, listeners, sources, member string }{
		{webInMoto, "TCP 80", "198.51.100.0/24", ids[0]},
		{edited, "TCP 80 UDP 53", "203.0.113.0/24 203.0.113.0/24", ids[1]},
	} {
		m.write("lb.yaml", step.manifest)
		m.ballast("apply", "-f", "lb.yaml", "--yes")
		m.ballast("plan", "-f", "lb.yaml", "--detailed-exitcode")
		lb := m.awsCLI("elbv2 describe-load-balancers --query LoadBalancers[].LoadBalancerArn")
		m.expect(step.listeners, "elbv2 describe-listeners --load-balancer-arn %s --query Listeners[].[Protocol,Port]", lb)
		m.expect(step.sources, "ec2 describe-security-groups --query SecurityGroups[].IpPermissions[].IpRanges[].CidrIp")
		for group := range strings.FieldsSeq(m.awsCLI("elbv2 describe-target-groups --query TargetGroups[].TargetGroupArn")) {
			m.expect(step.member, "elbv2 describe-target-health --target-group-arn %s --query TargetHealthDescriptions[].Target.Id", group)
		}
	}

	m.ballast("destroy", "-f", "lb.yaml", "--yes")
	m.expect("", "elbv2 describe-load-balancers --query LoadBalancers[].LoadBalancerArn")
	m.expect("", "elbv2 describe-target-groups --query TargetGroups[].TargetGroupArn")
	m.expect("", "ec2 describe-security-groups --filters Name=group-name,Values=nodes"+
		" --query SecurityGroups[].IpPermissions[].UserIdGroupPairs[].GroupId")
	m.expect(groups, listGroups)
}
