# Runs `skep agent` on every node. Apply rbac.yaml first, and set the image to one built from the Dockerfile here.
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: skep-agent, namespace: kube-system }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: skep-agent }
  template:
    metadata:
      labels: { app.kubernetes.io/name: skep-agent }
    spec:
      serviceAccountName: skep-agent
      priorityClassName: system-node-critical
      # A tool that has tainted its node needs the agent to take the taint off again.
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: localhost/skep:latest
          imagePullPolicy: IfNotPresent
          command: [node, /skep/skep.js, agent]
          env:
            - name: NODE_NAME
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          # Not a liveness probe: health includes the API server's, whose outage no restart would cure.
          readinessProbe:
            exec: { command: [node, /skep/skep.js, agent, --probe] }
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: { cpu: 10m, memory: 96Mi }
            limits: { memory: 256Mi }
          securityContext:
            # The sockets and their folder belong to root.
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: sockets, mountPath: /var/run/cri-resmgr }
      volumes:
        - name: sockets
          hostPath: { path: /var/run/cri-resmgr, type: DirectoryOrCreate }
