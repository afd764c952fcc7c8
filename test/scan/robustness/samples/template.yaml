AWSTemplateFormatVersion: "2010-09-09"
Parameters:
  Admins: { Type: String, Default: 0.0.0.0/0 }
Mappings:
  Ports: { ssh: { Number: 22 } }
Conditions:
  HasAdmins: { "Fn::Not": [{ "Fn::Equals": [{ Ref: Admins }, ""] }] }
Resources:
  Bastion:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: { "Fn::Sub": "Bastion of ${AWS::StackName}" }
      SecurityGroupIngress:
        - IpProtocol: tcp
          FromPort: { "Fn::FindInMap": [Ports, ssh, Number] }
          ToPort: 22
          CidrIp: { "Fn::If": [HasAdmins, { Ref: Admins }, 10.0.0.0/8] }
