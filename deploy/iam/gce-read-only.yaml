title: Ballast Read Only
description: Runs plan, status, audit and export with Ballast
stage: GA
includedPermissions:
  - compute.addresses.get
  - compute.addresses.list
  - compute.backendServices.get
  - compute.backendServices.list
  - compute.firewalls.list
  - compute.forwardingRules.get
  - compute.forwardingRules.list
  - compute.globalAddresses.get
  - compute.globalForwardingRules.get
  - compute.globalOperations.get
  - compute.globalOperations.list
  - compute.healthChecks.list
  - compute.httpHealthChecks.list
  - compute.instanceGroups.get
  - compute.instanceGroups.list
  - compute.instances.list
  - compute.networkEndpointGroups.get
  - compute.networkEndpointGroups.list
  - compute.regionBackendServices.get
  - compute.regionOperations.get
  - compute.subnetworks.list
  - compute.targetPools.get
  - compute.targetPools.list
  - compute.targetTcpProxies.list
  - compute.zoneOperations.get
