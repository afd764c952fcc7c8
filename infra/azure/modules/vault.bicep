param name string
param location string
param tags object
param principalId string
param isPrivate bool
param purgeProtection bool

@secure()
param secret string

var entry = 'driftwall'
var keyVaultSecretsUser = '4633458b-17de-408a-b874-0445c86b69e6'

// Earlier versions retire on 2027-02-27. Older releases of Bicep have no types for this one.
#disable-next-line BCP081
resource vault 'Microsoft.KeyVault/vaults@2026-02-01' = {
  name: name
  location: location
  tags: tags
  properties: {
    tenantId: tenant().tenantId
    sku: { family: 'A', name: 'standard' }
    enableRbacAuthorization: true
    // Soft delete is always on, but a policy sees only what the request says.
    enableSoftDelete: true
    softDeleteRetentionInDays: 7
    // Key Vault refuses `false`.
    enablePurgeProtection: purgeProtection ? true : null
    publicNetworkAccess: isPrivate ? 'Disabled' : null
    networkAcls: isPrivate ? { defaultAction: 'Deny', bypass: 'None' } : null
  }

  #disable-next-line BCP081
  resource stored 'secrets' = if (!empty(secret)) {
    name: entry
    properties: { value: secret, contentType: 'text/plain' }
  }
}

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: vault
  name: guid(vault.id, principalId, keyVaultSecretsUser)
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', keyVaultSecretsUser)
    principalId: principalId
    principalType: 'ServicePrincipal'
  }
}

output id string = vault.id
output name string = vault.name

// With no version in it, so that a new value is used without a deployment.
output url string = '${vault.properties.vaultUri}secrets/${entry}'
