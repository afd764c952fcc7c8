targetScope = 'subscription'

param appId string

// /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Web/sites/NAME
var app = split(appId, '/')

// What a scan reads is what can change its result: `Microsoft.Network/natGateways/read` gives that type's operations.
var actions = filter(loadJsonContent('../read-actions.json'), action => !startsWith(action, 'Microsoft.Resources/'))
var types = map(actions, action => '${join(take(split(action, '/'), 2), '/')}/')
// Admin rules take effect when their manager commits them. The filters hold 25 values at most, all together.
var operations = union(types, ['Microsoft.Network/networkManagers/commit/'])
// No other action may count: a scan's own request for admin rules would cause the next scan.
var endings = ['/write', '/delete', '/commit/action', '/start/action', '/stop/action']

resource changes 'Microsoft.EventGrid/eventSubscriptions@2022-06-15' = {
  name: app[8]
  properties: {
    destination: {
      endpointType: 'AzureFunction'
      properties: { resourceId: resourceId(app[2], app[4], 'Microsoft.Web/sites/functions', app[8], 'change') }
    }
    eventDeliverySchema: 'EventGridSchema'
    filter: {
      includedEventTypes: [
        'Microsoft.Resources.ResourceWriteSuccess'
        'Microsoft.Resources.ResourceDeleteSuccess'
        'Microsoft.Resources.ResourceActionSuccess'
      ]
      advancedFilters: [
        { key: 'data.operationName', operatorType: 'StringBeginsWith', values: operations }
        { key: 'data.operationName', operatorType: 'StringEndsWith', values: endings }
      ]
    }
    // By then a scheduled scan has seen the change.
    retryPolicy: { eventTimeToLiveInMinutes: 120 }
  }
}
