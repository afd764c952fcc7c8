variable "admins" {
  type    = list(string)
  default = ["0.0.0.0/0"]
}

locals {
  zones = { for index in range(2) : "zone-${index}" => cidrsubnet("10.0.0.0/16", 8, index) }
}

resource "aws_security_group" "bastion" {
  name = format("%s-bastion", "prod")

  dynamic "ingress" {
    for_each = toset([22, 2222])
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = length(var.admins) > 0 ? var.admins : []
    }
  }
}

resource "aws_vpc_security_group_ingress_rule" "zones" {
  for_each          = local.zones
  security_group_id = aws_security_group.bastion.id
  ip_protocol       = "-1"
  cidr_ipv4         = each.value
  description       = <<-TEXT
    From ${each.key}%{if each.key == "zone-0"}, the first%{endif}
  TEXT
}
