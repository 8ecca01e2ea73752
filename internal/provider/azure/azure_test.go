package azure

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/cidr"
	"github.com/ballast/ballast/internal/engine"
)

func testProvider(t *testing.T) *Provider {
	t.Helper()
	cloud := v1.AzureCloud{Subscription: "S", ResourceGroup: "RG", Endpoint: "http://127.0.0.1"}
	p, err := Open("prod", cloud, Access{Token: "any", Transport: http.NewFileTransport(http.Dir(t.TempDir()))})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// These are stored in users' clouds. A change strands their resources.
func TestStoredNamesAndMarks(t *testing.T) {
	p := testProvider(t)
	m := mark{engine.Owner{Kind: "Service", Namespace: "shop", Name: "web"}, engine.Record{Manager: "cli", Protect: true}, heritage{}}
	for got, want := range map[string]string{
		lastName(p.balancerID(site{internal: true})): "ballast-prod-omkviafgaf4m-internal",
		p.names.Stem(m.owner):                        "ballast-web-omkv5rea32ft",
		m.String():                                   "/ballast/1/Service/shop/web/cli/protect",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	adopted := mark{m.owner, engine.Record{Manager: "cli"}, heritage{"a0123", "protect"}}
	if readMark(m.String()) != m || readMark("/ballast/1/Service/shop/web/cli/adopted/a0123/protect") != adopted {
		t.Error("a mark does not read back")
	}
	if (&snapshot{p: p}).learn("a-copy", m) {
		t.Error("a mark counts on a resource of another name")
	}
}

func TestErrorClasses(t *testing.T) {
	for _, c := range []struct {
		status       int
		code, detail string
		want         engine.Class
	}{
		{412, "PreconditionFailed", "PreconditionFailedEtagMismatch", engine.Busy},
		{0, "Canceled", "CanceledAndSupersededDueToAnotherOperation", engine.Busy},
		{409, "AnotherOperationInProgress", "", engine.Busy},
		{429, "RetryableError", "RetryableErrorDueToAnotherOperation", engine.Busy},
		{400, "ReferencedResourceNotProvisioned", "", engine.Busy},
		{429, "SubscriptionRequestsThrottled", "", engine.Throttled},
		{404, "ResourceNotFound", "", engine.Absent},
		{404, "ResourceGroupNotFound", "", engine.Permanent},
		{400, "InvalidResourceReference", "NotFound", engine.Conflict},
		{400, "PublicIPAddressCannotBeDeleted", "", engine.InUse},
		{400, "LoadBalancerInUseByVirtualMachineScaleSet", "", engine.InUse},
		{400, "DnsRecordInUse", "", engine.Permanent},
		{403, "AuthorizationFailed", "", engine.Denied},
		{0, "InternalServerError", "", engine.Transient},
	} {
		e := &apiError{status: c.status, Code: c.code, Details: []apiError{{Code: c.detail}}}
		if got := engine.ClassOf(e.classified()); got != c.want {
			t.Errorf("%+v: got the class %d", c, got)
		}
	}
}

func TestCredentialsStayWithTheEndpoint(t *testing.T) {
	_, err := testProvider(t).send(t.Context(), call{method: http.MethodGet, target: "http://127.0.0.2/operations/1"})
	if err == nil || !strings.Contains(err.Error(), "points away") {
		t.Errorf("got %v", err)
	}
}

func TestAggregateIsExact(t *testing.T) {
	got := cidr.Aggregate(strings.Fields("10.0.0.7 10.0.0.4 10.0.0.5 10.0.0.6 10.0.0.3 10.0.0.8 10.0.0.9 10.0.0.9 10.0.1.0"))
	if want := []string{"10.0.0.3", "10.0.0.4/30", "10.0.0.8/31", "10.0.1.0"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
