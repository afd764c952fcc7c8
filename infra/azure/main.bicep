metadata description = 'Runs driftwall in this subscription, and lets it read the subscription.'

targetScope = 'subscription'

import { listKind } from 'modules/kinds.bicep'
import { virtualNetwork } from 'modules/network-types.bicep'

@description('Who is told when driftwall itself fails or falls silent.')
@minLength(3)
param alertEmail string

@description('A Slack webhook URL or bot token, or a JSON object of variables. Left empty, the stored secret stays.')
@secure()
param secret string = ''

@description('The channel to post in, when the secret is a bot token.')
param slackChannel string = ''

@description('Reads the baseline from GitHub at each scan, in place of the one in the package.')
param github {
  @description('OWNER/NAME.')
  repository: string

  @description('A branch, tag or commit. Left out, it is the default branch.')
  ref: string?

  @minLength(1)
  paths: string[]
}?

@description('The minutes between scans of every subscription.')
@allowed([5, 10, 15, 20, 30, 60])
param intervalMinutes int = 15

@description('Turn it off to leave this subscription out of every scan, and grant no read role on it.')
param watchThisSubscription bool = true

@description('The kinds of service list that are not read, and get no permission. Give events.bicep the same.')
param excludeKinds listKind[] = []

@description('Where alerts link for the full report. Left empty, it is the page of report.html in the portal.')
param reportUrl string = ''

@description('Further action groups to tell when driftwall fails, by resource id.')
param actionGroupIds string[] = []

@description('The memory of an instance, in MB.')
@allowed([512, 2048, 4096])
param memoryMb int = 2048

@description('Joins the app to a virtual network that exists, and can turn public access off.')
param network virtualNetwork?

@description('Keeps a deleted vault from being purged for 7 days, as a landing zone may demand. It cannot be undone.')
param purgeProtection bool = false

@description('The days for which the Log Analytics workspace keeps the log.')
@minValue(30)
@maxValue(730)
param logRetentionDays int = 30

@description('The days for which the history of changes and findings is kept, at the least. Left out, it is 400.')
@minValue(1)
@maxValue(36500)
param historyDays int?

param resourceGroupName string = 'driftwall'

@description('A region that offers the Flex Consumption plan.')
param location string = deployment().location

param tags object = {}

// Storage accounts, vaults and apps share their names with the whole world.
var suffix = uniqueString(subscription().id, resourceGroupName)
var isPrivate = network.?privateEndpoints != null

resource group 'Microsoft.Resources/resourceGroups@2024-03-01' = {
  name: resourceGroupName
  location: location
  tags: tags
}

module identity 'modules/identity.bicep' = {
  scope: group
  name: 'driftwall-identity'
  params: { location: location, tags: tags }
}

module reader 'reader-subscription.bicep' = if (watchThisSubscription) {
  name: 'driftwall-reader-${suffix}'
  params: { principalId: identity.outputs.principalId, excludeKinds: excludeKinds }
}

module storage 'modules/storage.bicep' = {
  scope: group
  name: 'driftwall-storage'
  params: {
    name: 'driftwall${suffix}'
    location: location
    tags: tags
    principalId: identity.outputs.principalId
    isPrivate: isPrivate
  }
}

module vault 'modules/vault.bicep' = {
  scope: group
  name: 'driftwall-vault'
  params: {
    name: 'driftwall-${suffix}'
    location: location
    tags: tags
    principalId: identity.outputs.principalId
    secret: secret
    purgeProtection: purgeProtection
    isPrivate: isPrivate
  }
}

module monitoring 'modules/monitoring.bicep' = {
  scope: group
  name: 'driftwall-monitoring'
  params: {
    location: location
    tags: tags
    principalId: identity.outputs.principalId
    alertEmail: alertEmail
    actionGroupIds: actionGroupIds
    intervalMinutes: intervalMinutes
    retentionDays: logRetentionDays
  }
}

// The blob's own URL refuses a browser, which has no token. The portal signs the reader in.
var blobView = '${environment().portal}/#view/Microsoft_Azure_Storage/BlobPropertiesBladeV2'
var reportPage = '${blobView}/storageAccountId/${uriComponent(storage.outputs.id)}/path/state%2Freport.html/isDeleted~/false/tabToload~/0'

module app 'modules/app.bicep' = {
  scope: group
  name: 'driftwall-app'
  params: {
    name: 'driftwall-${suffix}'
    location: location
    tags: tags
    memoryMb: memoryMb
    identityId: identity.outputs.id
    packageUrl: storage.outputs.packageUrl
    subnetId: network.?appSubnetId
    isPrivate: isPrivate
    settings: {
      APPLICATIONINSIGHTS_AUTHENTICATION_STRING: 'ClientId=${identity.outputs.clientId};Authorization=AAD'
      APPLICATIONINSIGHTS_CONNECTION_STRING: monitoring.outputs.connectionString
      AZURE_CLIENT_ID: identity.outputs.clientId
      AZURE_RESOURCE_MANAGER_URL: environment().resourceManager
      AzureWebJobsStorage__blobServiceUri: storage.outputs.blobUrl
      AzureWebJobsStorage__clientId: identity.outputs.clientId
      AzureWebJobsStorage__credential: 'managedidentity'
      AzureWebJobsStorage__queueServiceUri: storage.outputs.queueUrl
      AzureWebJobsStorage__tableServiceUri: storage.outputs.tableUrl
      DRIFTWALL_SCHEDULE: intervalMinutes == 60 ? '0 0 * * * *' : '0 */${intervalMinutes} * * * *'
      DRIFTWALL_SETTINGS: string({
        secret: vault.outputs.url
        azure: {}
        // The identity's roles on its own storage make this subscription one that it lists, but cannot read.
        ...(watchThisSubscription ? {} : { exclude: ['azure:${subscription().subscriptionId}'] })
        ...(empty(excludeKinds) ? {} : { excludeKinds: excludeKinds })
        reportLocation: empty(reportUrl) ? reportPage : reportUrl
        ...(historyDays == null ? {} : { historyDays: historyDays })
        ...(github == null ? {} : { github: github })
      })
      DRIFTWALL_STATE: storage.outputs.stateUrl
      SLACK_CHANNEL: slackChannel
      ...(isPrivate ? { DRIFTWALL_CHANGE_QUEUE: storage.outputs.changeQueue } : {})
    }
  }
}

module endpoints 'modules/endpoints.bicep' = if (isPrivate) {
  scope: group
  name: 'driftwall-endpoints'
  params: {
    location: location
    tags: tags
    appSubnetId: network!.appSubnetId
    settings: network!.privateEndpoints!
    storageId: storage.outputs.id
    vaultId: vault.outputs.id
    appId: app.outputs.id
  }
}

output appName string = app.outputs.name

@description('For events.bicep.')
output appId string = app.outputs.id

@description('For events.bicep. It is empty without private endpoints.')
output changeQueueId string = isPrivate ? storage.outputs.changeQueueId : ''

@description('For reader-management-group.bicep and reader-subscription.bicep.')
output principalId string = identity.outputs.principalId

@description('For the --state option of the command.')
output stateUrl string = storage.outputs.stateUrl

output vaultName string = vault.outputs.name
