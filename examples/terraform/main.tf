# With skep dev running: skep plugin install ~/.terraform.d/plugins && terraform init && terraform apply
terraform {
  required_providers {
    skep = { source = "localhost/skep/skep" }
  }
}

variable "greeting" {
  default = "Hello from Terraform"
}

resource "skep_app" "hello" {
  app      = "hello-terraform"
  manifest = file("${path.module}/../hello/skep.yaml")
  folder   = "${path.module}/../hello"
  vars     = { greeting = var.greeting }

  provisioner "skep" {
    app = "${self.name}/count"
  }
}

data "skep_instances" "web" {
  app     = skep_app.hello.name
  service = "web"
}

output "urls" {
  value = [for address in data.skep_instances.web.addresses : "http://${address}"]
}
