package alibaba

import "encoding/json"

// These types are the parts of the API's replies that we read. JSON field names are matched without regard to case.

type wireTag struct{ TagKey, TagValue string }

type wireTags struct{ Tag []wireTag }

type wireTagRow struct{ ResourceID, TagKey, TagValue string }

type wireZones struct{ MasterZoneID, SlaveZoneID string }

type wireBalancer struct {
	wireZones
	LoadBalancerID, LoadBalancerName, LoadBalancerStatus string
	Address, AddressType, AddressIPVersion               string
	VpcID, VSwitchID                                     string
	DeleteProtection                                     string
	CreateTimeStamp                                      int64
	Tags                                                 wireTags
}

type wireBalancerAttribute struct {
	wireBalancer
	BackendServers           wireMembers
	ListenerPortsAndProtocol struct{ ListenerPortAndProtocol []wirePort }
}

type wirePort struct {
	ListenerPort     int32
	ListenerProtocol string
}

// wireListener is a listener as the list has it.
type wireListener struct {
	wirePort
	LoadBalancerID, Description, Status  string
	BackendServerPort, Bandwidth         int32
	Scheduler, VServerGroupID            string
	ACLStatus, ACLType, ACLID            string
	ACLIDs                               []string
	Tags                                 []wireTag
	TCPListenerConfig, UDPListenerConfig wireListenerConfig
}

// wireListenerAttribute is a listener as a read of it alone has it. Its lists are wrapped, and its settings are not.
type wireListenerAttribute struct {
	wireListener
	wireListenerConfig
	ACLIDs struct{ ACLID []string }
	Tags   wireTags
}

type wireListenerConfig struct {
	PersistenceTimeout, EstablishedTimeout, ConnectionDrainTimeout int32
	ConnectionDrain, HealthCheckHTTPCode                           string
	// ProxyProtocolV2Enabled is a string in some replies, and a boolean in others.
	ProxyProtocolV2Enabled json.RawMessage

	HealthCheck, HealthCheckType, HealthCheckURI, HealthCheckMethod        string
	HealthCheckConnectPort, HealthCheckConnectTimeout, HealthCheckInterval int32
	HealthyThreshold, UnhealthyThreshold                                   int32
}

type wireGroup struct {
	VServerGroupID, VServerGroupName, LoadBalancerID, CreateTime string
	Tags                                                         wireTags
	BackendServers                                               wireMembers
}

type wireMembers struct{ BackendServer []wireMember }

type wireMember struct {
	ServerID, ServerIP, Type string
	Port, Weight             int32
}

type wireHealth struct {
	ServerID, Protocol, ServerHealthStatus string
	Port, ListenerPort                     int32
}

type wireACL struct {
	ID               string `json:"AclId"`
	Name             string `json:"AclName"`
	AddressIPVersion string
	Tags             wireTags

	entries []string
}

type wireQuota struct {
	QuotaActionCode, QuotaName quota
	TotalQuota                 *float64
	TotalUsage                 float64
	Dimensions                 struct{ RegionID string }
}

type wireInstance struct {
	InstanceID, InstanceName, HostName, Status string
	Tags                                       wireTags
	VpcAttributes                              struct {
		VpcID            string
		PrivateIPAddress struct{ IPAddress []string }
	}
}

type wireVSwitch struct {
	VSwitchID, VpcID        string
	CidrBlock               string
	AvailableIPAddressCount int
}

type wireRefusal struct {
	RequestID, Code, Message string
	AccessDeniedDetail       wireDenial
}

// wireDenial says which kind of policy has refused what, and to whom.
type wireDenial struct {
	AuthAction, AuthPrincipalType, AuthPrincipalDisplayName string
	PolicyType, NoPermissionType                            string
}
