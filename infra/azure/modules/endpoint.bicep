param location string
param tags object
param subnetId string
param targetId string
param group string
param zoneName string
param zoneId string
param mayCreateZone bool
param networkIds string[]

var createsZone = mayCreateZone && empty(zoneId)

resource endpoint 'Microsoft.Network/privateEndpoints@2023-11-01' = {
  name: 'driftwall-${group}'
  location: location
  tags: tags
  properties: {
    subnet: { id: subnetId }
    privateLinkServiceConnections: [{ name: group, properties: { privateLinkServiceId: targetId, groupIds: [group] } }]
  }
}

resource zone 'Microsoft.Network/privateDnsZones@2020-06-01' = if (createsZone) {
  name: zoneName
  location: 'global'
  tags: tags
}

// Earlier versions lack `resolutionPolicy`. Older releases of Bicep have no types for this one.
#disable-next-line BCP081
resource links 'Microsoft.Network/privateDnsZones/virtualNetworkLinks@2024-06-01' = [
  for id in networkIds: if (createsZone) {
    parent: zone
    name: uniqueString(id)
    location: 'global'
    tags: tags
    properties: {
      // The linter cannot see that the loop is over resource ids.
      #disable-next-line use-resource-id-functions
      virtualNetwork: { id: id }
      registrationEnabled: false
      // Otherwise the whole network would stop resolving each account, vault or app that has an endpoint elsewhere.
      resolutionPolicy: 'NxDomainRedirect'
    }
  }
]

// An endpoint has one zone group at most, so none is made where a policy will add its own.
resource records 'Microsoft.Network/privateEndpoints/privateDnsZoneGroups@2023-11-01' = if (createsZone || !empty(zoneId)) {
  parent: endpoint
  name: 'default'
  properties: {
    privateDnsZoneConfigs: [{ name: group, properties: { privateDnsZoneId: createsZone ? zone.id : zoneId } }]
  }
}
