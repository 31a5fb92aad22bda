// The units that the first release's docs told users to write.
const unit = (service) => `[Unit]
Wants=network-online.target
After=network-online.target

[Service]
${service}
LimitNOFILE=65536
Restart=always

[Install]
WantedBy=multi-user.target
`;

export const SERVER_UNIT =
  unit(`ExecStart=/usr/bin/env skep server --listen 0.0.0.0:8889 --data-dir /var/lib/skep-server
DynamicUser=yes
StateDirectory=skep-server`);

export const CELL_UNIT = unit(`ExecStart=/usr/bin/env skep cell --stack host=host --data-dir /var/lib/skep-cell
EnvironmentFile=/etc/skep-cell.env
KillMode=process
Delegate=yes
DelegateSubgroup=supervisor
TasksMax=infinity`);
